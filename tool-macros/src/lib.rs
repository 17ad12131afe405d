//! The attribute macros of `tool-core`, which re-exports and documents them.
//!
//! A function goes through `parse`, `check` and `expand`. The expansion is static data and one small call.

#![expect(missing_docs, reason = "rustdoc would append these docs to those of the re-exports")]

mod check;
mod errors;
mod expand;
mod fallback;
mod parse;
#[allow(dead_code, reason = "only `tool-core` reads some fields")]
mod rules;
mod toolset;
mod types;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn agent_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut output = fallback::plain_function(item.clone().into());
    if options.to_string() != toolset::HANDLED {
        let mut errors = errors::Errors::default();
        if let Some(tool) = parse::tool(options.into(), item.into(), &mut errors) {
            check::tool(&tool, parse::Place::Free, &mut errors);
            output.extend(expand::free_function(&tool, errors.is_empty()));
        }
        output.extend(errors.into_tokens());
    }
    output.into()
}

#[proc_macro_attribute]
pub fn toolset(options: TokenStream, item: TokenStream) -> TokenStream {
    toolset::expand(options.into(), item.into()).into()
}

/// Gives `tool-core` the source of `rules`.
#[doc(hidden)]
#[proc_macro]
pub fn option_rules(_: TokenStream) -> TokenStream {
    include_str!("rules.rs").parse().expect("this crate compiles the same file")
}
