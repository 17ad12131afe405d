//! Reads `option`, `option = value` and `option("a", "b")` into a struct with a typed field for each option.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitStr, Path, Token};

use crate::errors::Errors;
use crate::rules::Limit;

/// One option, with the token that an error about it points at.
pub(crate) struct Written<T> {
    pub(crate) key: Ident,
    pub(crate) value: T,
}

/// An option that takes no value.
type Flag = Option<Written<()>>;
/// An option that can be given once.
type Once<T> = Option<Written<T>>;

/// The options of one attribute.
pub(crate) trait Options {
    const NAMES: &[&str];

    /// Reads what follows `key`, or gives `None` if there is no such option.
    fn read_value(&mut self, key: &Ident, input: ParseStream<'_>) -> Option<syn::Result<()>>;

    /// Adds the options in `tokens`. A bad one is reported, and the rest are still read.
    fn read(&mut self, tokens: TokenStream, errors: &mut Errors) {
        let parser = |input: ParseStream<'_>| {
            while !input.is_empty() {
                if let Err(error) = self.read_one(input) {
                    errors.push(error);
                    while !is_at_end(input) {
                        input.parse::<proc_macro2::TokenTree>()?;
                    }
                }
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(())
        };
        if let Err(error) = parser.parse2(tokens) {
            errors.push(error);
        }
    }

    fn read_one(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        let key = Ident::parse_any(input)
            .map_err(|error| {
                syn::Error::new(error.span(), "write each option as `option` or `option = value`")
            })?
            .unraw();
        self.read_value(&key, input).unwrap_or_else(|| Err(unknown(&key, Self::NAMES)))?;
        if is_at_end(input) {
            Ok(())
        } else {
            Err(input.error("options are separated by commas; add one before this"))
        }
    }
}

/// Declares a struct of options. Each line has an option's name, and the field that it fills.
macro_rules! options {
    ($(#[$docs:meta])* $options:ident { $($($name:literal)|+ => $field:ident: $type:ty,)* }) => {
        $(#[$docs])*
        #[derive(Default)]
        pub(crate) struct $options {
            $(pub(crate) $field: $type,)*
            /// Every option that was given, in order.
            pub(crate) keys: Vec<Ident>,
        }

        impl Options for $options {
            const NAMES: &[&str] = &[$($($name,)+)*];

            fn read_value(&mut self, key: &Ident, input: ParseStream<'_>) -> Option<syn::Result<()>> {
                self.keys.push(key.clone());
                match key.to_string().as_str() {
                    $($($name)|+ => Some(self.$field.fill(key.clone(), input)),)*
                    _ => None,
                }
            }
        }
    };
}

options! {
    /// `#[agent_tool(..)]`.
    ToolOptions {
        "name" => name: Once<LitStr>,
        "title" => title: Once<LitStr>,
        "description" => description: Once<Expr>,
        "read_only" => read_only: Flag,
        "idempotent" => idempotent: Flag,
        "destructive" => destructive: Flag,
        "additive" => additive: Flag,
        "closed_world" => closed_world: Flag,
        "tags" => tags: Once<Vec<LitStr>>,
        "scopes" => scopes: Once<Vec<LitStr>>,
        "confirm" => confirm: Once<LitStr>,
        "confirm_with" => confirm_with: Once<Path>,
        "rate_limit" => rate_limit: Once<LitStr>,
        "caller_rate_limit" => caller_rate_limit: Once<LitStr>,
        "timeout" => timeout: Once<LitStr>,
        "inline" => inline: Flag,
        "retries" => retries: Once<Expr>,
        "ends_turn" => ends_turn: Flag,
        "max_output" => max_output: Once<Expr>,
        "rename_all" => rename_all: Once<LitStr>,
        "meta" => meta: Once<Expr>,
        "icons" => icons: Once<Expr>,
        "allow" => allow: Once<Vec<LitStr>>,
        "crate" => crate_path: Once<Path>,
    }
}

options! {
    /// `#[arg(..)]`.
    ArgOptions {
        "min" | "max" | "exclusive_min" | "exclusive_max" | "multiple_of" | "min_len" | "max_len" | "pattern"
            | "format" => limits: Vec<(Limit, Written<Expr>)>,
        "default" => default: Once<Option<Expr>>,
        "example" => examples: Vec<Expr>,
        "rename" => rename: Once<LitStr>,
        "alias" => aliases: Vec<LitStr>,
        "flatten" => flatten: Flag,
        "idempotency_key" => idempotency_key: Flag,
    }
}

options! {
    /// `#[toolset(..)]`.
    ToolsetOptions {
        "part" => part: Once<Ident>,
        "parts" => parts: Once<Vec<ListedPart>>,
        "crate" => crate_path: Once<Path>,
    }
}

/// One name in `parts(..)`, after any `#[cfg]`.
pub(crate) struct ListedPart {
    pub(crate) conditions: Vec<Attribute>,
    pub(crate) name: Ident,
}

impl Parse for ListedPart {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self { conditions: input.call(Attribute::parse_outer)?, name: input.parse()? })
    }
}

/// A field of an options struct.
trait Field {
    fn fill(&mut self, key: Ident, input: ParseStream<'_>) -> syn::Result<()>;
}

impl<T: Value> Field for Once<T> {
    fn fill(&mut self, key: Ident, input: ParseStream<'_>) -> syn::Result<()> {
        if self.is_some() {
            return Err(given_twice(&key));
        }
        *self = Some(Written { value: T::read(&key, input)?, key });
        Ok(())
    }
}

impl<T: Value> Field for Vec<T> {
    fn fill(&mut self, key: Ident, input: ParseStream<'_>) -> syn::Result<()> {
        self.push(T::read(&key, input)?);
        Ok(())
    }
}

impl Field for Vec<(Limit, Written<Expr>)> {
    fn fill(&mut self, key: Ident, input: ParseStream<'_>) -> syn::Result<()> {
        use Limit::{ExclusiveMax, ExclusiveMin, Format, Max, MaxLen, Min, MinLen, MultipleOf, Pattern};
        let all = [Min, Max, ExclusiveMin, ExclusiveMax, MultipleOf, MinLen, MaxLen, Pattern, Format];
        let limit = all.into_iter().find(|limit| key == limit.name()).ok_or_else(|| unknown(&key, &[]))?;
        if self.iter().any(|(given, _)| *given == limit) {
            return Err(given_twice(&key));
        }
        self.push((limit, Written { value: Expr::read(&key, input)?, key }));
        Ok(())
    }
}

/// What follows an option's name.
trait Value: Sized {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self>;
}

impl Value for () {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<()> {
        if is_bare(input) { Ok(()) } else { Err(at(key, format!("`{key}` takes no value; write it alone"))) }
    }
}

impl Value for LitStr {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        assigned(key, input, "\"..\"")
    }
}

impl Value for Ident {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        assigned(key, input, "name")
    }
}

impl Value for Path {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        assigned(key, input, "some::path")
    }
}

impl Value for Expr {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        assigned(key, input, "value")
    }
}

impl Value for Option<Expr> {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        if is_bare(input) { Ok(None) } else { Expr::read(key, input).map(Some) }
    }
}

impl Value for Vec<LitStr> {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        listed(key, input, "\"a\", \"b\"")
    }
}

impl Value for Vec<ListedPart> {
    fn read(key: &Ident, input: ParseStream<'_>) -> syn::Result<Self> {
        listed(key, input, "first, second")
    }
}

/// Reads `(a, b)`. The error shows `example` as the items.
fn listed<T: Parse>(key: &Ident, input: ParseStream<'_>, example: &str) -> syn::Result<Vec<T>> {
    let items = || {
        let list;
        syn::parenthesized!(list in input);
        Punctuated::<T, Token![,]>::parse_terminated.parse2(list.parse()?)
    };
    items().map(Vec::from_iter).map_err(|_| at(key, format!("write this option as `{key}({example})`")))
}

/// Reads `= value`. The error shows `example` as the value.
fn assigned<T: Parse>(key: &Ident, input: ParseStream<'_>, example: &str) -> syn::Result<T> {
    let value = input.parse::<Token![=]>().and_then(|_| input.parse());
    value.map_err(|_| at(key, format!("write this option as `{key} = {example}`")))
}

fn is_at_end(input: ParseStream<'_>) -> bool {
    input.is_empty() || input.peek(Token![,])
}

/// A name that follows is the next option, with its comma missing.
fn is_bare(input: ParseStream<'_>) -> bool {
    is_at_end(input) || input.peek(Ident::peek_any)
}

fn at(key: &Ident, message: String) -> syn::Error {
    syn::Error::new(key.span(), message)
}

fn given_twice(key: &Ident) -> syn::Error {
    at(key, format!("`{key}` is given twice; remove one"))
}

fn unknown(key: &Ident, names: &[&str]) -> syn::Error {
    let written = key.to_string();
    let likeness = |name: &&&str| strsim::jaro_winkler(&written, name);
    let nearest =
        names.iter().filter(|name| likeness(name) > 0.85).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let message = if ArgOptions::NAMES.contains(&written.as_str()) {
        format!("`{key}` is an option of a parameter; move it to `#[arg(..)]` on the parameter")
    } else if key == "description" {
        format!("`{key}` is an option of a tool; describe this with a `///` doc comment")
    } else if ToolOptions::NAMES.contains(&written.as_str()) {
        format!("`{key}` is an option of a tool; move it to `#[agent_tool(..)]`")
    } else if let Some(nearest) = nearest {
        format!("unknown option `{key}`; did you mean `{nearest}`?")
    } else {
        let names: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
        format!("unknown option `{key}`; remove it, or use one of: {}", names.join(", "))
    };
    at(key, message)
}
