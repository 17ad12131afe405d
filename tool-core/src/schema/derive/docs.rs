//! Turns rustdoc into text for a model.

use foldhash::HashSet;
use pulldown_cmark::{Event, HeadingLevel, LinkType, Tag, TagEnd};

use super::rustdoc::{self, is_doctest, is_item_link};

/// A function's docs, split into what describes it and what describes its arguments.
#[derive(Default)]
pub(crate) struct Docs {
    pub(crate) description: String,
    /// The name and text of each item under `# Arguments`.
    pub(crate) arguments: Vec<(String, String)>,
}

/// Rejoins wrapped lines, reduces links to Rust items to their text, and drops doctests and the sections that speak
/// to Rust programmers. The rest stays as written.
pub(crate) fn clean(markdown: &str) -> String {
    if is_plain_line(markdown) { markdown.to_owned() } else { Writer::default().write(markdown).description }
}

/// The description of a type, a field or a variant.
///
/// schemars gives a doc comment and `#[schemars(description)]` alike, and the second is not Markdown. So the text
/// stays as written, but for its wraps, unless it holds something that only rustdoc has.
pub(crate) fn of_schema(title: Option<&str>, description: &str) -> String {
    if title.is_none() && is_plain_line(description) {
        return description.to_owned();
    }
    // schemars takes a leading heading for the title, even when that heading is `# Examples`.
    let heading = title.map(|title| format!("# {title}\n\n")).unwrap_or_default();
    if rustdoc::is_evident(description) {
        return clean(&(heading + description));
    }
    let lines: Vec<&str> = description.trim_start_matches('\u{feff}').lines().collect();
    let title = title.map(|title| as_heading(title) + "\n\n").unwrap_or_default();
    (title + &rejoined(&lines.join("\n"))).trim().to_owned()
}

/// Joins a paragraph's lines where a long one ends in mid-sentence. Any other break may be meant.
fn rejoined(text: &str) -> String {
    const SHORTEST_WRAPPED: usize = 40;
    let (mut joined, mut copied) = (String::new(), 0);
    for (_, range) in rustdoc::parser(text).into_offset_iter().filter(|(event, _)| *event == Event::SoftBreak)
    {
        let (before, after) = (text[..range.start].trim_end(), text[range.end..].trim_start());
        let line = before.rsplit('\n').next().unwrap_or_default();
        // A quote's next line, or an entry such as "fast: ..", which Markdown does not count as a list.
        let starts_entry = after.starts_with(['>', '•'])
            || after.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
        if line.chars().count() >= SHORTEST_WRAPPED && !line.ends_with(['.', ':', '?', '!']) && !starts_entry
        {
            joined.push_str(&text[copied..before.len()]);
            joined.push(' ');
            copied = text.len() - after.len();
        }
    }
    joined + &text[copied..]
}

fn as_heading(title: &str) -> String {
    if title.is_empty() || title.ends_with([':', '.', '?', '!']) {
        title.to_owned()
    } else {
        format!("{title}:")
    }
}

/// Joins the lines of a wrapped span.
fn unwrapped(span: &str) -> String {
    span.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// As [`clean`], and takes the `# Arguments` list out.
pub(crate) fn of_function(markdown: &str) -> Docs {
    if is_plain_line(markdown) {
        return Docs { description: markdown.to_owned(), arguments: Vec::new() };
    }
    Writer { takes_arguments: true, ..Writer::default() }.write(markdown)
}

/// Most docs are one plain sentence, which needs no parser.
fn is_plain_line(text: &str) -> bool {
    let may_start_list = text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let is_plain = |c: char| c.is_alphanumeric() || " .,'\"():;?/%$-".contains(c);
    text.trim() == text && !may_start_list && text.chars().all(is_plain)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Kept,
    Dropped(HeadingLevel),
    Arguments(HeadingLevel),
}

#[derive(Default)]
struct Writer {
    takes_arguments: bool,
    docs: Docs,
    /// The top-level block being written.
    block: String,
    section: Section,
    /// How many lists are open.
    depth: usize,
    /// An `Examples` heading, which is written only if more than doctests follow it.
    held_heading: Option<String>,
}

impl Writer {
    fn write(mut self, markdown: &str) -> Docs {
        let source = unindent(markdown);
        let mut events = rustdoc::parser(&source).into_offset_iter();
        let mut used_labels = HashSet::default();
        let mut text_end = 0;
        while let Some((event, range)) = events.next() {
            let written = &source[range.clone()];
            match event {
                Event::Start(
                    tag @ (Tag::CodeBlock(_) | Tag::Table(_) | Tag::BlockQuote(_) | Tag::HtmlBlock),
                ) => {
                    events.find(|(event, inner)| *event == Event::End(tag.to_end()) && *inner == range);
                    if !is_doctest(&tag, written) && !rustdoc::is_comment(&tag, written) {
                        self.push_verbatim(written);
                    }
                }
                Event::Rule => self.push_verbatim(written),
                Event::Start(
                    ref tag @ (Tag::Link { link_type, ref dest_url, ref id, .. }
                    | Tag::Image { link_type, ref dest_url, ref id, .. }),
                ) => {
                    used_labels.insert(id.to_lowercase());
                    events.find(|(event, inner)| *event == Event::End(tag.to_end()) && *inner == range);
                    let link = unwrapped(written);
                    self.block.push_str(&match link_type {
                        _ if is_item_link(tag, &source, &range) => rustdoc::link_text(&link),
                        LinkType::Autolink if dest_url.starts_with("http") => dest_url.to_string(),
                        LinkType::Reference | LinkType::Collapsed | LinkType::Shortcut => {
                            format!("[{}]({dest_url})", rustdoc::link_text(&link))
                        }
                        _ => link,
                    });
                }
                Event::Start(Tag::List(_)) => self.depth += 1,
                Event::Start(Tag::Item) => self.start_item(written),
                Event::Start(Tag::Paragraph) if !self.block.is_empty() && !self.block.ends_with(' ') => {
                    self.block.push(if self.block.ends_with("```") { '\n' } else { ' ' });
                }
                Event::End(TagEnd::Item) if self.depth == 1 => self.take_argument(),
                Event::End(TagEnd::List(_)) => {
                    self.depth -= 1;
                    self.end_block();
                }
                Event::End(TagEnd::Heading(level)) => self.end_heading(level),
                Event::End(TagEnd::Paragraph) => self.end_block(),
                // The markers stay as written: `__init__` and `src/*/mod*.rs` are not emphasis.
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                    self.block.push_str(&written[..1])
                }
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.block.push_str(&written[..2]),
                Event::Code(_) | Event::InlineHtml(_) => self.block.push_str(&unwrapped(written)),
                Event::Text(_) => {
                    // The parser skips the backslash of an escape, which a pattern or a path needs.
                    if range.start > text_end && source[..range.start].ends_with('\\') {
                        self.block.push('\\');
                    }
                    self.block.push_str(written);
                    text_end = range.end;
                }
                Event::SoftBreak => self.block.push(' '),
                Event::HardBreak => self.block.push_str(written.trim_start_matches([' ', '\t'])),
                _ => {}
            }
        }
        // A line such as `[default]: 5` reads as the definition of a link that nothing uses.
        let mut unused: Vec<_> = events
            .reference_definitions()
            .iter()
            .filter(|(label, link)| {
                !used_labels.contains(&label.to_lowercase()) && !rustdoc::is_item(&link.dest)
            })
            .map(|(_, link)| link.span.clone())
            .collect();
        unused.sort_by_cached_key(|span| span.start);
        (self.section, self.held_heading) = (Section::Kept, None);
        for span in unused {
            self.push_verbatim(&source[span]);
        }
        self.docs
    }

    fn push_verbatim(&mut self, written: &str) {
        self.start_line();
        self.block.push_str(written.trim_end());
        self.end_block();
    }

    fn start_line(&mut self) {
        if !self.block.is_empty() {
            self.block.push('\n');
        }
    }

    fn start_item(&mut self, written: &str) {
        self.start_line();
        self.block.push_str(&"  ".repeat(self.depth - 1));
        self.block.push_str(written.split_whitespace().next().unwrap_or("-"));
        self.block.push(' ');
    }

    fn end_heading(&mut self, level: HeadingLevel) {
        let title = self.block.trim().trim_end_matches(':').to_lowercase();
        self.section = match (self.section, title.as_str()) {
            (Section::Dropped(outer) | Section::Arguments(outer), _) if level > outer => self.section,
            (_, "error" | "errors" | "panic" | "panics" | "safety") => Section::Dropped(level),
            (_, "arguments" | "args" | "parameters") if self.takes_arguments => {
                self.block.clear();
                Section::Arguments(level)
            }
            _ => Section::Kept,
        };
        self.block = as_heading(&self.block);
        self.held_heading = None;
        if matches!(title.as_str(), "example" | "examples") {
            self.held_heading = Some(std::mem::take(&mut self.block));
        }
        self.end_block();
    }

    /// Reads a finished item of the `# Arguments` list: "`name` - text", "name: text" and the like.
    fn take_argument(&mut self) {
        if matches!(self.section, Section::Arguments(_)) {
            let item = std::mem::take(&mut self.block);
            let item = item.split_once(' ').map_or("", |(_, item)| item).trim_start_matches(['`', '*']);
            let item = item.strip_prefix("r#").unwrap_or(item);
            let end = item.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(item.len());
            let text = item[end..].trim_start_matches(['`', '*', ' ']);
            let text = text.strip_prefix([':', '-', '–', '—']).unwrap_or(text);
            self.docs.arguments.push((item[..end].to_owned(), text.trim().to_owned()));
        }
    }

    fn end_block(&mut self) {
        if self.depth > 0 {
            return;
        }
        let block = std::mem::take(&mut self.block);
        if !block.trim().is_empty() && !matches!(self.section, Section::Dropped(_)) {
            let description = &mut self.docs.description;
            if !description.is_empty() {
                description.push_str("\n\n");
            }
            if let Some(heading) = self.held_heading.take() {
                description.push_str(&(heading + "\n\n"));
            }
            description.push_str(block.trim());
        }
    }
}

/// Removes the margin that all lines share, and the stars of a `/** */` comment.
fn unindent(markdown: &str) -> String {
    let mut lines: Vec<&str> = markdown.trim_start_matches('\u{feff}').lines().collect();
    let is_blank = |line: &str| line.trim().is_empty();
    let starred = |line: &&str| is_blank(line) || line.trim_start().starts_with('*');
    if lines.len() > 2 && is_blank(lines[0]) && lines.iter().all(starred) {
        lines = lines.iter().map(|line| line.trim_start().strip_prefix('*').unwrap_or("")).collect();
    }
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !is_blank(line)).map(indent).min().unwrap_or(0);
    lines.iter().map(|line| line.get(margin..).unwrap_or("")).collect::<Vec<_>>().join("\n")
}
