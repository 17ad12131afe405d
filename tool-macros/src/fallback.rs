//! Gives the user's function back, whether or not the rest succeeds, so that the editor keeps working.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

/// The attributes that only this macro understands on a parameter, or refuses with advice.
const HELPERS: &[&str] = &["doc", "arg", "ask", "state", "context", "serde", "schemars"];

/// `item` without the helper attributes. It works on tokens, so that half-typed code survives.
pub(crate) fn plain_function(item: TokenStream) -> TokenStream {
    let item = item.into_iter().map(|token| match token {
        TokenTree::Group(list) if list.delimiter() == Delimiter::Parenthesis => {
            let mut stripped = Group::new(Delimiter::Parenthesis, without_helpers(list.stream()));
            stripped.set_span(list.span());
            stripped.into()
        }
        other => other,
    });
    // `async` picks where a tool runs, and each argument is a parameter, so neither lint applies.
    quote!(#[allow(clippy::unused_async, clippy::too_many_arguments)] #(#item)*)
}

fn without_helpers(parameters: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in parameters {
        match (kept.last(), &token) {
            (Some(TokenTree::Punct(hash)), TokenTree::Group(attribute))
                if hash.as_char() == '#' && is_helper(attribute) =>
            {
                kept.pop();
            }
            _ => kept.push(token),
        }
    }
    kept.into_iter().collect()
}

fn is_helper(attribute: &Group) -> bool {
    match attribute.stream().into_iter().next() {
        Some(TokenTree::Ident(name)) => HELPERS.iter().any(|helper| name == helper),
        // `macro_rules!` wraps a `$meta` in an invisible group.
        Some(TokenTree::Group(inner)) => is_helper(&inner),
        _ => false,
    }
}
