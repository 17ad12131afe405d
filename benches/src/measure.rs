//! Interleaved timing. A machine's speed drifts, so only ratios within one round are trusted.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

/// Long against the clock's resolution, and short against a time slice, so that few samples are interrupted.
const SAMPLE: Duration = Duration::from_micros(500);
/// Beyond this, cold caches hardly show in a run.
const LONG_RUN: Duration = Duration::from_millis(20);
const ROW: Duration = Duration::from_millis(1250);

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(runtime);

pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime starts")
}

/// What the command line asked for.
#[derive(Default, clap::Args)]
pub struct Bench {
    /// Run few rounds, to see that everything works
    #[arg(long)]
    pub quick: bool,
    /// Run only the rows whose name contains this
    #[arg(long, short, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Run the first such row N times with no timing, for perf or `callgrind --toggle-collect='*repeat_row*'`
    #[arg(long, value_name = "N", requires = "filter")]
    pub repeat: Option<u64>,
    /// The column to repeat [default: tool-core, or else the last]
    #[arg(long, value_name = "NAME", requires = "repeat")]
    library: Option<String>,
    #[arg(skip)]
    pub matched: Cell<bool>,
}

impl Bench {
    /// Asked before a row is set up, so that a filtered run pays for nothing else.
    pub fn wants(&self, row: &str) -> bool {
        let is_done = self.repeat.is_some() && self.matched.get();
        let wanted = !is_done && self.filter.as_ref().is_none_or(|filter| row.contains(filter));
        self.matched.set(self.matched.get() || wanted);
        wanted
    }

    /// Times `runners` against each other. With `--repeat` it runs one of them, and gives nothing.
    pub fn race(&self, row: &str, mut runners: Vec<Runner>) -> Option<Times> {
        if let Some(count) = self.repeat {
            let names: Vec<_> = runners.iter().map(|runner| runner.name.clone()).collect();
            let find = |wanted: &str| names.iter().position(|name| name == wanted);
            let chosen = match &self.library {
                Some(name) => find(name).unwrap_or_else(|| panic!("`{row}` has only {names:?}")),
                None => find("tool-core").unwrap_or(names.len() - 1),
            };
            repeat_row(&mut runners[chosen], count);
            eprintln!("Ran `{row}` on {} {count} times.", names[chosen]);
            return None;
        }
        let each: Vec<_> = runners.iter_mut().map(Runner::calibrate).collect();
        let (least, most) = if self.quick { (1, 11) } else { (3, 301) };
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < least || (rounds.len() < most && start.elapsed() < ROW) {
            let mut round = vec![0.0; runners.len()];
            for at in order(rounds.len(), runners.len()) {
                let runner = &mut runners[at];
                if each[at] < LONG_RUN {
                    (runner.run)(1);
                }
                let count = (SAMPLE.div_duration_f64(each[at]) as u64).max(runner.least);
                round[at] = (runner.run)(count).as_secs_f64() / count as f64 / runner.units;
            }
            rounds.push(round);
        }
        Some(Times { names: runners.into_iter().map(|runner| runner.name).collect(), rounds })
    }
}

#[inline(never)]
fn repeat_row(runner: &mut Runner, count: u64) {
    black_box((runner.run)(count));
}

/// Rotates, and turns round after each full turn so that nobody always follows the same neighbour.
pub fn order(round: usize, len: usize) -> impl Iterator<Item = usize> {
    let is_reversed = len > 2 && round / len % 2 == 1;
    (0..len).map(move |step| (round + if is_reversed { len - 1 - step } else { step }) % len)
}

/// One column of a row.
pub struct Runner<'a> {
    name: String,
    run: Box<dyn FnMut(u64) -> Duration + 'a>,
    units: f64,
    least: u64,
}

impl<'a> Runner<'a> {
    /// `run` does the work so many times, and says how long that took.
    pub fn self_timed(name: impl Into<String>, run: impl FnMut(u64) -> Duration + 'a) -> Self {
        Self { name: name.into(), run: Box::new(run), units: 1.0, least: 1 }
    }

    pub fn new<T>(name: impl Into<String>, mut work: impl AsyncFnMut() -> T + 'a) -> Self {
        Self::self_timed(name, move |count| {
            RUNTIME.block_on(async {
                let start = Instant::now();
                for _ in 0..count {
                    black_box(work().await);
                }
                start.elapsed()
            })
        })
    }

    /// For work that uses up its input. Making the input is not timed.
    pub fn consuming<I, T>(
        name: impl Into<String>,
        mut make: impl FnMut() -> I + 'a,
        mut work: impl AsyncFnMut(I) -> T + 'a,
    ) -> Self {
        Self::self_timed(name, move |mut left| {
            RUNTIME.block_on(async {
                let mut total = Duration::ZERO;
                while left > 0 {
                    // Few enough to stay in the cache, as a fresh input would be.
                    let inputs: Vec<_> = (0..left.min(16)).map(|_| make()).collect();
                    left -= inputs.len() as u64;
                    let start = Instant::now();
                    for input in inputs {
                        black_box(work(black_box(input)).await);
                    }
                    total += start.elapsed();
                }
                total
            })
        })
    }

    /// Reports the time for each of `units`, such as tools or bytes.
    pub fn per(self, units: usize) -> Self {
        Self { units: units as f64, ..self }
    }

    pub fn at_least(self, least: u64) -> Self {
        Self { least, ..self }
    }

    /// Warms up, and finds roughly how long one run takes.
    fn calibrate(&mut self) -> Duration {
        let (mut count, mut best) = (self.least, Duration::MAX);
        for attempt in 0.. {
            let start = Instant::now();
            (self.run)(count);
            let elapsed = start.elapsed();
            best = best.min(elapsed.div_f64(count as f64));
            // The first runs may be slow only because they are cold.
            if elapsed > LONG_RUN * 5 || (elapsed > SAMPLE && attempt > 1) {
                break;
            }
            count *= 2;
        }
        best.max(Duration::from_nanos(1))
    }
}

/// Seconds for each runner in each round.
pub struct Times {
    pub names: Vec<String>,
    pub rounds: Vec<Vec<f64>>,
}

impl Times {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    pub fn seconds(&self, name: &str) -> f64 {
        median(self.column(name))
    }

    /// The median, over the rounds, of `name`'s time as a multiple of `base`'s.
    pub fn ratio(&self, name: &str, base: &str) -> f64 {
        median(self.column(name).zip(self.column(base)).map(|(time, base)| time / base))
    }

    /// How many times as fast tool-core is as the fastest of `peers`, and which that is.
    pub fn lead(&self, peers: impl IntoIterator<Item: AsRef<str>>) -> String {
        let peers = peers.into_iter().filter(|peer| self.has(peer.as_ref()));
        let leads = peers.map(|peer| (self.ratio(peer.as_ref(), "tool-core"), peer));
        let least = leads.min_by(|a, b| a.0.total_cmp(&b.0));
        least.map_or("-".into(), |(lead, peer)| format!("{lead:.2}x {}", peer.as_ref()))
    }

    fn column(&self, name: &str) -> impl Iterator<Item = f64> {
        let at = self.names.iter().position(|known| known == name).expect("a runner has this name");
        self.rounds.iter().map(move |round| round[at])
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
}
