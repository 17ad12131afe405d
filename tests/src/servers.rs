//! Databases of one test's own, each on a free loopback port or in a temporary folder.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tool_core::store::{RedisStore, SqlStore};

/// A loaded machine must not look like an outage.
const PATIENCE: Duration = Duration::from_secs(60);

/// A child process that is killed when this is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the program is installed"))
    }

    /// Runs the one test `name` of this program, with `variables` set.
    pub fn rerun<const N: usize>(name: &str, variables: [(&str, &str); N]) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        Self::spawn(command.args(["--exact", name, "--include-ignored", "--nocapture"]).envs(variables))
    }

    /// Reads its output up to a line that holds `marker`, and gives what follows that on the line.
    pub fn read_until(&mut self, marker: &str) -> Option<String> {
        // A larger buffer would swallow later lines.
        let lines = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines();
        lines.map_while(Result::ok).find_map(|line| Some(line.split_once(marker)?.1.to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

fn succeed(command: &mut Command) {
    let output = command.output().expect("the program is installed");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

pub struct Redis {
    process: Option<Process>,
    port: String,
    settings: Vec<String>,
    folder: TempDir,
}

impl Redis {
    /// A server that cannot forget.
    pub fn start() -> Self {
        Self::start_with(&["--appendonly", "yes", "--appendfsync", "always"])
    }

    /// In `settings`, `PORT` stands for its port.
    pub fn start_with(settings: &[&str]) -> Self {
        let attempt = |_| {
            let port = free_port();
            let settings = settings.iter().map(|setting| setting.replace("PORT", &port)).collect();
            let mut server = Self { process: None, port, settings, folder: tempfile::tempdir().unwrap() };
            server.launch().then_some(server)
        };
        // Someone else may take the port first.
        (0..5).find_map(attempt).expect("redis-server starts")
    }

    /// Starts it, on the same port and with the same data as before.
    pub fn launch(&mut self) -> bool {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &self.port, "--save", ""]).args(&self.settings);
        let process = self.process.insert(Process::spawn(command.current_dir(&self.folder)));
        process.read_until("Ready to accept connections").is_some()
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn store(&self) -> RedisStore {
        open_redis(&self.url())
    }

    pub fn command(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli").args(["-u", &self.url()]).args(words).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

pub fn open_redis(url: &str) -> RedisStore {
    RedisStore::new(url).unwrap().timeout(PATIENCE)
}

pub async fn open_sql(url: &str) -> SqlStore {
    SqlStore::connect(url).await.unwrap().timeout(PATIENCE)
}

/// The place for a SQLite file.
pub struct Sqlite(TempDir);

impl Sqlite {
    #[allow(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("tools.db")
    }

    pub fn url(&self) -> String {
        format!("sqlite://{}", self.path().display())
    }
}

pub struct Postgres {
    process: Option<Process>,
    port: String,
    certificates: Option<Certificates>,
    folder: TempDir,
}

impl Postgres {
    pub const PASSWORD: &str = "open-sesame";

    pub fn start() -> Self {
        Self::start_with(None)
    }

    pub fn start_with_tls() -> Self {
        Self::start_with(Some(Certificates::new()))
    }

    fn start_with(certificates: Option<Certificates>) -> Self {
        let mut server =
            Self { process: None, port: free_port(), certificates, folder: tempfile::tempdir().unwrap() };
        std::fs::set_permissions(&server.folder, PermissionsExt::from_mode(0o777)).unwrap();
        std::fs::write(server.folder.path().join("password"), Self::PASSWORD).unwrap();
        let options = [
            "-D",
            "data",
            "-U",
            "ann",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "--no-locale",
        ];
        succeed(server.program("initdb").args(options));
        if let Some(certificates) = &server.certificates {
            // The server only takes a key that belongs to its own user.
            let (files, mut install) =
                (["server.pem", "server.key"].map(|name| certificates.file(name)), server.program("install"));
            succeed(install.args(["-m", "600"]).args(files).arg("data"));
        }
        server.launch();
        server
    }

    /// One of PostgreSQL's programs, which Debian keeps off the path, and which refuse to run as root.
    fn program(&self, name: &str) -> Command {
        const NOBODY: u32 = 65534;
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let installed =
            versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
        let mut command = Command::new(installed.unwrap_or_else(|| name.into()));
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.folder);
        command
    }

    /// Starts it, on the same port and with the same data as before.
    pub fn launch(&mut self) {
        let log = self.folder.path().join("log");
        // Just after a kill, the old server's memory may not be free yet.
        for _ in 0..50 {
            let mut command = self.program("postgres");
            command.args([
                "-D",
                "data",
                "-h",
                "127.0.0.1",
                "-p",
                &self.port,
                "-k",
                "",
                "--shared-buffers=8MB",
            ]);
            // A kill would leave POSIX shared memory behind.
            command.arg("--dynamic-shared-memory-type=mmap");
            if self.certificates.is_some() {
                command.args(["--ssl=on", "--ssl-cert-file=server.pem", "--ssl-key-file=server.key"]);
            }
            let process =
                self.process.insert(Process::spawn(command.stderr(std::fs::File::create(&log).unwrap())));
            while process.0.try_wait().unwrap().is_none() {
                if std::fs::read_to_string(&log).unwrap().contains("ready to accept connections") {
                    return;
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("postgres does not start: {}", std::fs::read_to_string(log).unwrap());
    }

    /// Sends `SIGKILL` to the server and to each process that it has started.
    pub fn kill(&mut self) {
        let Some(server) = self.process.take() else { return };
        let id = server.0.id();
        let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        drop(Command::new("sh").args(["-c", &format!("kill -9 {id} {children}")]).output());
    }

    pub fn url(&self) -> String {
        format!("postgres://ann:{}@127.0.0.1:{}/postgres", Self::PASSWORD, self.port)
    }

    pub fn certificates(&self) -> &Certificates {
        self.certificates.as_ref().expect("it was started with TLS")
    }
}

impl Drop for Postgres {
    /// Unlike a kill, an immediate shutdown frees the server's semaphores and shared memory.
    fn drop(&mut self) {
        drop(self.program("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output());
    }
}

/// `authority.pem`, and the `server.pem` and `server.key` that it issued for 127.0.0.1.
pub struct Certificates(TempDir);

impl Certificates {
    #[allow(clippy::new_without_default, reason = "it runs a program")]
    pub fn new() -> Self {
        let certificates = Self(tempfile::tempdir().unwrap());
        for options in [
            "-keyout authority.key -out authority.pem -subj /CN=authority",
            "-keyout server.key -out server.pem -subj /CN=server -CA authority.pem -CAkey authority.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let words =
                format!("req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 {options}");
            succeed(Command::new("openssl").args(words.split_whitespace()).current_dir(&certificates.0));
        }
        for readable in ["", "server.key"] {
            std::fs::set_permissions(certificates.file(readable), PermissionsExt::from_mode(0o755)).unwrap();
        }
        certificates
    }

    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }
}
