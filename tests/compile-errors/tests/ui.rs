//! Each file in `ui/` holds one mistake, and uses its function so that a second error would show.
//!
//! To accept new messages, run `TRYBUILD=overwrite cargo test -p tool-core-compile-errors` and read the diff.

use std::fs;

#[test]
fn each_mistake_gives_one_stable_error() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");

    // `TRYBUILD=overwrite` accepts anything, so the rules are checked too.
    let paths = fs::read_dir("ui").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let (name, text) = (path.display(), fs::read_to_string(path.with_extension("stderr")).unwrap());
        let count = |level| text.lines().filter(|line| line.starts_with(level)).count();
        assert_eq!((count("error"), count("warning")), (1, 0), "errors and warnings of {name}");
        for foreign in ["$RUST", "$CARGO", "other types implement"] {
            assert!(!text.contains(foreign), "the error of {name} depends on other code: {foreign}");
        }
    }
}
