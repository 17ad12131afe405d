//! Finds credentials in text, and keeps them out of messages.

use std::borrow::Cow;
use std::ops::Range;

/// Where `text` holds credentials, in order.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let token = pattern!(
        r"(?:^|[^A-Za-z0-9])(sk-[A-Za-z0-9_-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{12,}|gh[pousr]_[A-Za-z0-9]{20,}",
        r"|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{20,}|xox[abprs]-[A-Za-z0-9-]{12,}",
        r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}|(?:hf|npm|whsec)_[A-Za-z0-9]{30,}",
        r"|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{16,})",
    );
    let labelled = pattern!(
        r#"(?i-u:(?:(?:api|access|secret|private)[ _-]?key|secret|(?:access|auth|api|bot)[ _-]?token|[?&](?:key|token))"#,
        r#"["']?(?:\s*[:=]| is| )|bearer )\s*["'`]?([A-Za-z0-9_+/=.-]{16,})"#,
    );
    let password = pattern!(r#"(?i-u:passw(?:or)?[dt])["']?(?:\s*[:=]| is)\s*["'`]?([^\s"'`]{6,})"#);
    let in_url = pattern!(r"://[^\s/:@]*:([^\s/@]+)@");
    let private_key = pattern!(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----\s*[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\s]*)");

    let mut found = Vec::new();
    let mut keep = |pattern: &regex::Regex, is_real: fn(&str) -> bool| {
        if pattern.is_match(text) {
            let values = pattern.captures_iter(text).filter_map(|captures| captures.get(1));
            found.extend(values.filter(|value| is_real(value.as_str())).map(|value| value.range()));
        }
    };
    keep(token, |value| {
        !is_placeholder(value) && value.contains(|c: char| c.is_ascii_digit() || c.is_uppercase())
    });
    keep(labelled, is_random);
    keep(password, is_random);
    keep(in_url, |value| !is_placeholder(value));
    keep(private_key, |_| true);
    found.sort_by_key(|range| range.start);
    found
}

fn is_placeholder(value: &str) -> bool {
    pattern!(r"(?i-u)example|your|xxxx|\*\*\*|\.\.\.|^[<{$\[]|^(?:my_?)?(?:pass|password|pwd|secret|token)$")
        .is_match(value)
}

fn is_random(value: &str) -> bool {
    let is_rule = pattern!(r"^[0-9]+\+?-").is_match(value) && value.len() < 16;
    value.contains(|c: char| c.is_ascii_digit())
        && value.contains(char::is_alphabetic)
        && !is_rule
        && !is_placeholder(value)
}

/// `text` without its secrets.
pub(super) fn redact(text: &str) -> Cow<'_, str> {
    let (mut safe, mut done) = (String::new(), 0);
    for range in secrets(text) {
        if range.start >= done {
            safe.extend([&text[done..range.start], "[secret]"]);
        }
        done = done.max(range.end);
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(safe + &text[done..]) }
}
