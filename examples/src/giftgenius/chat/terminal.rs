//! The person's side of the chat.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tool_core::agent::Event;

/// The model's text that is being printed. There is one, as there is one terminal.
static STREAMED: Mutex<Paragraph> = Mutex::new(Paragraph { has_begun: false, held: String::new() });

fn streamed() -> MutexGuard<'static, Paragraph> {
    STREAMED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints the model's text as it arrives, and the name of each tool that it calls.
pub(super) fn show_event(event: Event) {
    match event {
        Event::Text { text } => streamed().add(&text),
        // This one follows a whole response.
        Event::Usage { .. } => end_streamed_text(),
        Event::CallStart { tool, .. } => eprintln!("[{}]", printable(&tool)),
        _ => {}
    }
}

pub(super) fn end_streamed_text() {
    streamed().end();
}

/// Text that is printed piece by piece, without the white space around it.
#[derive(Default)]
struct Paragraph {
    has_begun: bool,
    /// White space that is printed only if more text follows.
    held: String,
}

impl Paragraph {
    fn add(&mut self, piece: &str) {
        self.held.push_str(if self.has_begun { piece } else { piece.trim_start() });
        if !piece.trim().is_empty() {
            let rest = self.held.split_off(self.held.trim_end().len());
            let lines: Vec<String> = self.held.lines().map(printable).collect();
            print(&lines.join("\n"));
            *self = Self { has_begun: true, held: rest };
        }
    }

    fn end(&mut self) {
        if std::mem::take(self).has_begun {
            print("\n");
        }
    }
}

pub(super) fn show(text: &str) {
    let mut paragraph = Paragraph::default();
    paragraph.add(text);
    paragraph.end();
}

fn print(text: &str) {
    let mut stdout = io::stdout();
    // A reader that stops early, such as `head`, is no error.
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

/// The next line, or `None` at the end of the input.
pub(super) fn ask(prompt: &str) -> Option<String> {
    eprint!("{prompt}");
    let mut line = Vec::new();
    io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line).ok().filter(|read| *read > 0)?;
    Some(String::from_utf8_lossy(&line).trim().to_owned())
}

/// Escapes what could move the cursor, or hide or reorder text, and so disguise an approval's question.
pub(super) fn printable(line: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    line.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
