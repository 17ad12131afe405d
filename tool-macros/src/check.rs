//! Refuses what cannot work: one error per mistake, on the token at fault, with the fix.

use std::fmt::Display;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericParam, ReceiverKind, Safety};

use crate::attributes::{Setting, Value};
use crate::parse::{CASES, Parameter, Role, Tool, doc_text};
use crate::types::{self, Kind};

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub(crate) fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// Where a function was written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Free,
    Toolset,
}

pub(crate) fn tool(tool: &Tool, place: Place, errors: &mut Errors) {
    // An option that failed to parse may be the very one that a later check would miss.
    if !errors.is_empty() {
        return;
    }
    signature(tool, place, errors);
    settings(tool, errors);
    crate::guards::check(tool, errors);
    if let (Place::Toolset, Some(setting)) = (place, tool.settings.get("crate")) {
        errors.at(&setting.key, "a toolset names the crate once; move this option to `#[toolset(..)]`");
    }
    for parameter in &tool.parameters {
        match parameter.role {
            Role::Argument => argument(parameter, errors),
            Role::State | Role::Context => supplied(parameter, errors),
        }
    }
}

fn signature(tool: &Tool, place: Place, errors: &mut Errors) {
    let signature = &tool.signature;
    let is_impl = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "impl");
    let generic =
        signature.generics.params.iter().find(|generic| !matches!(generic, GenericParam::Lifetime(_)));
    let anonymous =
        || tool.parameters.iter().find_map(|parameter| types::find_token(&parameter.ty, &is_impl));
    if let Some(generic) = generic.map(ToTokens::to_token_stream).or_else(|| anonymous().map(Into::into)) {
        errors.at(generic, "a tool has one schema, so it cannot be generic; use concrete types, or a generic `#[toolset]` impl");
    }
    if let Some(token) = types::find_token(&signature.output, &is_impl) {
        errors.at(
            token,
            "a tool's schema needs a concrete return type; name the type, and use `async fn` for a future",
        );
    }
    if let Safety::Unsafe(token) = &signature.safety {
        errors.at(token, "a model cannot uphold an `unsafe` contract; wrap this function in a safe one");
    }
    match signature.receiver() {
        Some(receiver) if place == Place::Free => {
            errors.at(
                receiver,
                "a method can only be a tool inside a toolset; put `#[toolset]` on the `impl` block",
            );
        }
        Some(receiver) if !matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) => {
            errors.at(
                receiver,
                "calls run concurrently, so a tool takes `&self`; put what changes behind a `Mutex`",
            );
        }
        _ => {}
    }
}

fn settings(tool: &Tool, errors: &mut Errors) {
    let settings = &tool.settings;
    let has_docs = tool.docs.iter().any(|doc| doc_text(doc).is_none_or(|text| !text.trim().is_empty()));
    if !has_docs && settings.get("description").is_none() {
        errors.at(
            &tool.signature.ident,
            "a model chooses a tool by its description; add a `///` doc comment, or `description = \"..\"`",
        );
    }
    for setting in &settings.0 {
        let (Value::Expression(value), Some(json)) = (&setting.value, setting.value.json()) else { continue };
        match setting.name {
            "description" if !json.starts_with('"') || json.trim_matches(['"', ' ']).is_empty() => {
                errors.at(
                    value,
                    "a model chooses a tool by its description; write a string that says what it does",
                );
            }
            "retries" if json.parse::<u32>().is_err() => {
                errors.at(value, "write a number of further attempts here")
            }
            "max_output" if json.parse::<u64>().is_err() => errors.at(value, "write a number of bytes here"),
            "meta" => errors
                .at(value, "`meta` is a JSON object; write `json!({..})`, or a struct that is `Serialize`"),
            _ => {}
        }
    }
    let name = tool.name();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() > 64
        || !name.chars().all(is_allowed)
        || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    {
        let rule = "providers only accept a name of 1 to 64 ASCII letters, digits, `_` or `-` that starts with a letter or `_`";
        match settings.text("name") {
            Some(name) => errors.at(name, rule),
            None => errors
                .at(&tool.signature.ident, format!("{rule}; rename the function, or add `name = \"..\"`")),
        }
    }
    if let (Some(_), Some(destructive)) = (settings.get("read_only"), settings.get("destructive")) {
        errors.at(&destructive.key, "a `read_only` tool cannot be `destructive`; remove one");
    }
    if let Some(timeout) = settings.text("timeout")
        && timeout.value() != "none"
        && !humantime::parse_duration(&timeout.value()).is_ok_and(|duration| !duration.is_zero())
    {
        errors.at(timeout, r#"write a timeout as "500ms", "5s", "2m" or "none""#);
    }
    if let Some(case) = settings.text("rename_all")
        && !CASES.iter().any(|(known, _)| case.value() == *known)
    {
        let known: Vec<String> = CASES.iter().map(|(known, _)| format!("{known:?}")).collect();
        errors.at(case, format!("unknown case; use one of {}", known.join(", ")));
    }
}

fn supplied(parameter: &Parameter, errors: &mut Errors) {
    match types::referent(&parameter.ty) {
        None => errors.at(&parameter.ty, "state and context are shared between calls; take them as `&T`"),
        Some(referent)
            if matches!(referent, syn::Type::TraitObject(_)) || types::borrow(&parameter.ty).is_some() =>
        {
            errors.at(referent, "state and context are found by their type, which needs a size; wrap this one in an `Arc` or a struct");
        }
        Some(_) => {}
    }
}

fn argument(parameter: &Parameter, errors: &mut Errors) {
    let ty = &parameter.ty;
    let inner = types::inside(ty, "Option").unwrap_or(ty);
    let is_reference = matches!(types::peel(inner), syn::Type::Reference(_));
    if types::inside(ty, "Parameters").is_some() {
        errors.at(ty, "no `Parameters` wrapper is needed; write `#[arg(flatten)] name: T`");
    } else if types::referent(ty).and_then(types::name).is_some_and(|name| name == "Context") {
        errors.at(ty, "the host supplies the context, not the model; mark this parameter `#[context]`");
    } else if is_reference && parameter.is_flattened() {
        errors.at(inner, "a flattened argument cannot be borrowed; take the struct by value");
    } else if is_reference && types::borrow(inner).is_none() {
        errors.at(inner, "an argument can only borrow as `&str` or `&[T]`; take it by value, or mark it `#[state]` or `#[context]`");
    } else if let Some(ampersand) = types::nested_reference(inner) {
        errors.at(ampersand, "an argument cannot hold references; use an owned type here, such as `String`");
    } else if let Some(lifetime) = types::static_lifetime(inner) {
        errors.at(lifetime, "an argument lives only as long as its call; remove `'static`");
    } else if parameter.is_flattened() {
        flattened(parameter, errors);
    } else if parameter.ident().is_none() && parameter.settings.get("rename").is_none() {
        errors.at(
            &parameter.pattern,
            "the model needs a name for this argument; give it one, or mark a struct `#[arg(flatten)]`",
        );
    } else {
        constraints(parameter, errors);
    }
}

fn flattened(parameter: &Parameter, errors: &mut Errors) {
    if types::kind(&parameter.ty).is_some() || types::inside(&parameter.ty, "Option").is_some() {
        errors.at(&parameter.ty, "only a struct with fixed fields can be flattened; remove `flatten`");
    }
    for other in parameter.settings.0.iter().filter(|setting| setting.name != "flatten") {
        errors.at(
            &other.key,
            "this option cannot go with `flatten`; put it on the struct's fields, with serde or schemars",
        );
    }
}

fn constraints(parameter: &Parameter, errors: &mut Errors) {
    let kind = types::kind(&parameter.ty);
    for setting in &parameter.settings.0 {
        let (fits, what): (&[Kind], _) = match setting.name {
            "min" | "max" => (&[Kind::Number], "numbers; for a string or a list, use `min_len` or `max_len`"),
            "exclusive_min" | "exclusive_max" | "multiple_of" => (&[Kind::Number], "numbers; remove it"),
            "min_len" | "max_len" => {
                (&[Kind::Text, Kind::List], "strings and lists; for a number, use `min` or `max`")
            }
            "pattern" | "format" => (&[Kind::Text], "strings; remove it"),
            _ => continue,
        };
        if kind.is_some_and(|kind| !fits.contains(&kind)) {
            errors.at(&setting.key, format!("`{}` applies to {what}", setting.name));
        } else if let (Value::Expression(value), Some(json)) = (&setting.value, setting.value.json()) {
            match fits {
                [Kind::Text] if !json.starts_with('"') => errors.at(value, "write a string here"),
                [Kind::Number] if json.parse::<f64>().is_err() => errors.at(value, "write a number here"),
                [_, _] if json.parse::<u64>().is_err() => {
                    errors.at(value, "write a whole number here, zero or more")
                }
                _ => {}
            }
        }
    }
    let number = |name: &str| {
        let setting: &Setting = parameter.settings.get(name)?;
        Some((setting, setting.value.json()?.parse::<f64>().ok()?))
    };
    let pairs = [
        ("min", "max"),
        ("min", "exclusive_max"),
        ("exclusive_min", "max"),
        ("exclusive_min", "exclusive_max"),
        ("min_len", "max_len"),
    ];
    for (low, high) in pairs {
        if let (Some((setting, lowest)), Some((_, highest))) = (number(low), number(high))
            && (lowest > highest || lowest == highest && [low, high].concat().contains("exclusive"))
        {
            errors.at(&setting.key, format!("no value fits both `{low} = {lowest}` and `{high} = {highest}`; lower this one or raise the other"));
        }
    }
}
