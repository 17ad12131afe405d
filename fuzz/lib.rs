//! What the fuzz targets share, most of which is the tests' own fixtures.

#[path = "../tests/src/random.rs"]
pub mod random;
#[path = "../tests/src/streams.rs"]
pub mod streams;
#[path = "../tests/src/zoo.rs"]
pub mod zoo;

use std::fs;
use std::path::Path;

/// Writes valid inputs to the corpus of `target`, for the fuzzer to start from.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = String>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, input) in inputs.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), input).unwrap();
    }
}

/// Runs `work` on a paused clock, so that no wait takes time.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(work)
}
