//! Tells what only rustdoc has, links to items and doctests, from text that looks like them. In doubt, it is text.

use std::ops::Range;

use pulldown_cmark::{
    BrokenLink, BrokenLinkCallback, CodeBlockKind, CowStr, Event, LinkType, Options, Parser, Tag,
};

/// Reads Markdown in which, as in rustdoc, a label with no definition is a link to the item of that name.
pub(super) fn parser<'a>(source: &'a str) -> Parser<'a, impl BrokenLinkCallback<'a>> {
    let resolve = |link: BrokenLink<'a>| is_item(&link.reference).then(|| (link.reference, CowStr::from("")));
    Parser::new_with_broken_link_callback(source, Options::ENABLE_TABLES, Some(resolve))
}

/// Whether `source` can only be a doc comment. A bare `[Word]` is too little to tell by.
pub(super) fn is_evident(source: &str) -> bool {
    parser(source).into_offset_iter().any(|(event, range)| {
        let Event::Start(tag) = event else { return false };
        let written = &source[range.clone()];
        is_doctest(&tag, written) || is_item_link(&tag, source, &range) && !is_bare_word(written)
    })
}

/// Tells ``[`Plan`]`` and `[a plan](crate::Plan)` from an address, `rows[Id]`, `[a-z](px)` and a leading `[Beta]`.
pub(super) fn is_item_link(tag: &Tag<'_>, source: &str, range: &Range<usize>) -> bool {
    let Tag::Link { link_type, dest_url, .. } = tag else { return false };
    let (before, written) = (&source[..range.start], &source[range.clone()]);
    let is_index = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ']');
    let is_label = is_bare_word(written) && (before.is_empty() || before.ends_with('\n'));
    if is_index || is_label || matches!(link_type, LinkType::Autolink | LinkType::Email) {
        return false;
    }
    is_item(dest_url) || written.starts_with("[`") && is_path(dest_url)
}

fn is_bare_word(link: &str) -> bool {
    link[1..link.len() - 1].chars().all(char::is_alphanumeric)
}

/// Whether a link's target is spelt as only a Rust item is.
pub(super) fn is_item(target: &str) -> bool {
    let is_camel_case = target.starts_with(char::is_uppercase) && target.contains(char::is_lowercase);
    let has_mark = target.contains("::") || target.contains(['`', '@']) || target.ends_with(['!', ')']);
    is_path(target) && (is_camel_case || has_mark)
}

fn is_path(target: &str) -> bool {
    let path = without_disambiguator(target.trim_matches('`'));
    let path = path.split(['<', '#']).next().unwrap_or(path).trim_end_matches("()").trim_end_matches('!');
    path.trim_start_matches("::").split("::").all(|name| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

fn without_disambiguator(path: &str) -> &str {
    let kinds = ["struct@", "enum@", "trait@", "fn@", "method@", "macro@", "mod@", "type@", "const@"];
    kinds.iter().find_map(|kind| path.strip_prefix(kind)).unwrap_or(path)
}

/// What a link shows: the part in its first brackets.
pub(super) fn link_text(link: &str) -> String {
    let inner = link.trim_start_matches('!').strip_prefix('[').unwrap_or(link);
    let end = inner.rfind("](").or_else(|| inner.rfind("][")).or_else(|| inner.rfind(']'));
    let text = &inner[..end.unwrap_or(inner.len())];
    match text.strip_prefix('`') {
        Some(code) => format!("`{}", without_disambiguator(code)),
        None => without_disambiguator(text).to_owned(),
    }
}

/// A fence with no language is often JSON, a query or a command, so there the code decides.
pub(super) fn is_doctest(tag: &Tag<'_>, written: &str) -> bool {
    let Tag::CodeBlock(CodeBlockKind::Fenced(info)) = tag else { return false };
    match info.split([',', ' ']).next().unwrap_or_default() {
        "" | "ignore" => written.lines().any(is_rust),
        "rust" | "no_run" | "should_panic" | "compile_fail" => true,
        other => other.starts_with("edition"),
    }
}

fn is_rust(line: &str) -> bool {
    let line = line.trim().trim_start_matches("# ");
    let starts = ["let ", "use ", "fn ", "async fn ", "pub ", "struct ", "impl "];
    let is_item = starts.iter().any(|start| line.starts_with(start)) && line.ends_with([';', '{', '}', '(']);
    let is_call = line.split_once('(').is_some_and(|(callee, _)| {
        let is_path = callee.split('.').all(is_path);
        is_path && (callee.ends_with('!') || line.ends_with(';'))
    });
    is_item || is_call
}

/// Whether a block is an HTML comment and nothing else, which no reader of the docs sees.
pub(super) fn is_comment(tag: &Tag<'_>, written: &str) -> bool {
    *tag == Tag::HtmlBlock && written.starts_with("<!--") && written.trim_end().ends_with("-->")
}
