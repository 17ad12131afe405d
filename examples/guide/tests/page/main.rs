//! Holds the code and the output on the page `docs/guide.md` to this crate.

mod commands;
/// The library as it is after the page's breaking change.
mod lowered;

use std::collections::BTreeMap;
use std::path::Path;

use tool_core::review;

const PAGE: &str = include_str!("../../../../docs/guide.md");

/// A fenced block of the page.
struct Block {
    language: &'static str,
    lines: Vec<&'static str>,
}

fn blocks() -> impl Iterator<Item = Block> {
    PAGE.split("```").skip(1).step_by(2).map(|block| {
        let mut lines = block.lines();
        Block { language: lines.next().unwrap(), lines: lines.collect() }
    })
}

/// The files of a reader who follows the page.
#[derive(Default)]
struct Files(BTreeMap<&'static str, Vec<&'static str>>);

impl Files {
    /// A Rust block goes to the end of the file that its first line names, and a diff replaces lines there.
    fn follow(&mut self, block: &Block) {
        if !matches!(block.language, "rust" | "diff") {
            return;
        }
        let (heading, lines) = block.lines.split_first().unwrap();
        let file = self.0.entry(heading.trim().strip_prefix("// ").unwrap()).or_default();
        if block.language == "diff" {
            let marked = |mark| lines.iter().filter_map(move |line| line.strip_prefix(mark));
            for (old, new) in marked('-').zip(marked('+')) {
                *file.iter_mut().find(|line| **line == old).expect(old) = new;
            }
        } else {
            if !file.is_empty() {
                file.push("");
            }
            file.extend(lines);
        }
    }
}

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn following_the_page_gives_this_crate() {
    let mut files = Files::default();
    blocks().for_each(|block| files.follow(&block));
    let paths = ["src/bin/chat.rs", "src/bin/client.rs", "src/bin/tools.rs", "src/lib.rs", "tests/tools.rs"];
    assert_eq!(Vec::from_iter(files.0.keys().copied()), paths);
    for (path, lines) in files.0 {
        assert_eq!(lines, Vec::from_iter(read(path).lines()), "{path}");
    }
}

#[test]
fn the_breaking_change_is_graded_as_shown() {
    let mut files = Files::default();
    blocks().take_while(|block| block.language != "text").for_each(|block| files.follow(&block));
    assert_eq!(files.0["src/lib.rs"], Vec::from_iter(read("tests/page/lowered.rs").lines()));

    let before = tool_core::tools![shop::find_gifts].definitions();
    let graded = review::diff(&before, &lowered::registry().unwrap().definitions()).to_string();
    let shown = blocks().find(|block| block.language == "text").unwrap();
    assert_eq!(shown.lines, Vec::from_iter(graded.lines()));
}
