//! Turns rustdoc into text for a model.

use pulldown_cmark::{
    BrokenLink, CodeBlockKind, CowStr, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
};

/// A function's docs, split into what describes it and what describes its arguments.
#[derive(Default)]
pub(crate) struct Docs {
    pub(crate) description: String,
    /// The name and text of each item under `# Arguments`.
    pub(crate) arguments: Vec<(String, String)>,
}

/// Keeps paragraphs and lists, rejoins wrapped lines, reduces links to their text, and drops doctests and
/// the sections that speak to Rust programmers.
pub(crate) fn clean(markdown: &str) -> String {
    if is_plain_line(markdown) { markdown.to_owned() } else { Writer::default().write(markdown).description }
}

/// As [`clean`], and takes the `# Arguments` list out.
pub(crate) fn of_function(markdown: &str) -> Docs {
    Writer { takes_arguments: true, ..Writer::default() }.write(markdown)
}

/// Most docs are one plain sentence, which needs no parser.
fn is_plain_line(text: &str) -> bool {
    text.trim() == text && text.chars().all(|c| c.is_alphabetic() || " .,'".contains(c))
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
    /// For each open list, its next number if it is ordered.
    lists: Vec<Option<u64>>,
}

impl Writer {
    fn write(mut self, markdown: &str) -> Docs {
        let source = unindent(markdown);
        let resolve =
            |link: BrokenLink<'_>| is_item_link(&source, &link).then(|| (CowStr::from(""), CowStr::from("")));
        let parser = Parser::new_with_broken_link_callback(&source, Options::ENABLE_TABLES, Some(resolve));
        let mut events = parser.into_offset_iter();
        while let Some((event, range)) = events.next() {
            let written = &source[range];
            match event {
                Event::Start(tag @ (Tag::CodeBlock(_) | Tag::Table(_))) => {
                    events.find(|(event, _)| *event == Event::End(tag.to_end()));
                    if !is_doctest(&tag) {
                        self.start_line();
                        self.block.push_str(written.trim_end());
                        self.end_block();
                    }
                }
                Event::Start(Tag::List(first)) => self.lists.push(first),
                Event::Start(Tag::Item) => self.start_item(),
                Event::Start(Tag::Paragraph) if !self.block.is_empty() && !self.block.ends_with(' ') => {
                    self.block.push(' ');
                }
                Event::End(TagEnd::Item) if self.lists.len() == 1 => self.take_argument(),
                Event::End(TagEnd::List(_)) => {
                    self.lists.pop();
                    self.end_block();
                }
                Event::End(TagEnd::Heading(level)) => self.end_heading(level),
                Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock) => self.end_block(),
                // The markers stay as written: `__init__` and `src/*/mod*.rs` are not emphasis.
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                    self.block.push_str(&written[..1])
                }
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.block.push_str(&written[..2]),
                Event::Code(code) => self.block.push_str(&format!("`{}`", without_disambiguator(&code))),
                Event::Html(html) | Event::InlineHtml(html) if !html.starts_with("<!--") => {
                    self.block.push_str(&html)
                }
                Event::Text(text) => self.block.push_str(&text),
                Event::SoftBreak => self.block.push(' '),
                Event::HardBreak => self.block.push('\n'),
                _ => {}
            }
        }
        self.docs
    }

    fn start_line(&mut self) {
        if !self.block.is_empty() {
            self.block.push('\n');
        }
    }

    fn start_item(&mut self) {
        self.start_line();
        self.block.push_str(&"  ".repeat(self.lists.len() - 1));
        match self.lists.last_mut() {
            Some(Some(number)) => {
                self.block.push_str(&format!("{number}. "));
                *number += 1;
            }
            _ => self.block.push_str("- "),
        }
    }

    fn end_heading(&mut self, level: HeadingLevel) {
        let title = self.block.trim().trim_end_matches(':').to_lowercase();
        self.section = match (self.section, title.as_str()) {
            (Section::Dropped(outer) | Section::Arguments(outer), _) if level > outer => self.section,
            (_, "example" | "examples" | "error" | "errors" | "panic" | "panics" | "safety") => {
                Section::Dropped(level)
            }
            (_, "arguments" | "args" | "parameters") if self.takes_arguments => {
                self.block.clear();
                Section::Arguments(level)
            }
            _ => Section::Kept,
        };
        if !self.block.is_empty() && !self.block.ends_with([':', '.', '?', '!']) {
            self.block.push(':');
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
        if !self.lists.is_empty() {
            return;
        }
        let block = std::mem::take(&mut self.block);
        if !block.trim().is_empty() && !matches!(self.section, Section::Dropped(_)) {
            let description = &mut self.docs.description;
            if !description.is_empty() {
                description.push_str("\n\n");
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

/// Tells rustdoc's ``[`Plan`]`` and `[crate::Plan]` from the brackets of `[0, 1]` and `rows[N]`.
fn is_item_link(source: &str, link: &BrokenLink<'_>) -> bool {
    let target = &*link.reference;
    let is_path = target.chars().all(|c| c.is_alphanumeric() || "_:()!".contains(c));
    let is_camel_case = target.starts_with(char::is_uppercase) && target.contains(char::is_lowercase);
    let is_item = is_camel_case || target.contains("::") || target.ends_with("()");
    let is_index = source[..link.span.start].ends_with(|c: char| c.is_alphanumeric() || c == ']');
    let is_code = target.starts_with('`') && target.ends_with('`');
    !is_index
        && (is_code || (is_path && (is_item || link.link_type == LinkType::Reference && target.len() > 2)))
}

fn without_disambiguator(code: &str) -> &str {
    let kinds = ["struct@", "enum@", "trait@", "fn@", "macro@", "mod@", "type@", "const@"];
    kinds.iter().find_map(|kind| code.strip_prefix(kind)).unwrap_or(code)
}

fn is_doctest(tag: &Tag<'_>) -> bool {
    let Tag::CodeBlock(CodeBlockKind::Fenced(info)) = tag else { return false };
    let language = info.split([',', ' ']).next().unwrap_or_default();
    matches!(language, "" | "rust" | "ignore" | "no_run" | "should_panic" | "compile_fail")
        || language.starts_with("edition")
}
