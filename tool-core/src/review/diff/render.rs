//! A diff as text and as Markdown.

use std::fmt;

use anstyle::{AnsiColor, Style};

use super::{Change, Diff, Severity};
use crate::json::text::{code, counted, printable};

const SECTIONS: [(Severity, &str, AnsiColor); 3] = [
    (Severity::Breaking, "breaking", AnsiColor::Red),
    (Severity::Review, "review", AnsiColor::Yellow),
    (Severity::Compatible, "compatible", AnsiColor::Green),
];

impl Change {
    /// The example as JSON that holds no backtick and nothing unprintable.
    fn example_text(&self) -> Option<String> {
        self.example.as_ref().map(|example| printable(&example.to_string()).replace('`', "\\u0060"))
    }
}

impl Diff {
    /// The diff for a pull request comment.
    pub fn to_markdown(&self) -> String {
        let mut text = format!("**Tool changes:** {}\n", self.summary());
        for (severity, label, _) in SECTIONS {
            if self.of(severity).next().is_some() {
                text.push_str(&format!("\n### {}{}\n\n", label[..1].to_uppercase(), &label[1..]));
            }
            for change in self.of(severity) {
                let loud = if change.weakens_guard { "⚠️ " } else { "" };
                text.push_str(&format!("- {loud}**{}** {}\n", code(&change.tool), change.message));
                if let Some(example) = change.example_text() {
                    text.push_str(&format!("  - Stops working: `{example}`\n"));
                }
            }
        }
        text
    }

    fn of(&self, severity: Severity) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.severity == severity)
    }

    fn summary(&self) -> String {
        if self.changes.is_empty() {
            return "no changes".to_owned();
        }
        let [breaking, review, compatible] = SECTIONS.map(|(severity, ..)| self.of(severity).count());
        let weakened = match self.changes.iter().filter(|change| change.weakens_guard).count() {
            0 => String::new(),
            count => format!(" ({} WEAKENED)", counted(count, "guard")),
        };
        format!("{breaking} breaking, {review} to review{weakened}, {compatible} compatible")
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let coloured = f.alternate();
        let style = |colour: AnsiColor| if coloured { colour.on_default().bold() } else { Style::new() };
        for (severity, label, colour) in SECTIONS {
            for change in self.of(severity) {
                let (grade, loud) =
                    (style(colour), if change.weakens_guard { style(AnsiColor::Red) } else { Style::new() });
                writeln!(
                    f,
                    "{grade}{label:<10}{grade:#}  {}: {loud}{}{loud:#}",
                    printable(&change.tool),
                    change.message
                )?;
                if let Some(example) = change.example_text() {
                    writeln!(f, "{:<10}  stops working: {example}", "")?;
                }
            }
        }
        f.write_str(&self.summary())
    }
}
