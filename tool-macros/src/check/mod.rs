//! Refuses what cannot work: one error per mistake, on the token at fault, with the fix.

mod guards;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Expr, GenericParam, ReceiverKind, Safety};

use crate::errors::Errors;
use crate::parse::{CASES, Literal, Parameter, Place, Role, Tool, Written, doc_text};
use crate::rules::{self, Limit, Limited};
use crate::types::{self, Kind};

pub(crate) fn tool(tool: &Tool, place: Place, errors: &mut Errors) {
    // An option that failed to parse may be the very one that a later check would miss.
    if !errors.is_empty() {
        return;
    }
    signature(tool, place, errors);
    options(tool, errors);
    inline(tool, errors);
    guards::check(tool, errors);
    if let (Place::Toolset, Some(path)) = (place, &tool.options.crate_path) {
        errors.at(&path.key, "a toolset names the crate once; move this option to `#[toolset(..)]`");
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
                "a method can only be a tool inside a toolset; put `#[toolset]` on the `impl` block\n\
                 a toolset cannot see a method that a macro writes inside it; have the macro write the whole block, as `#[toolset(part = name)] impl ..`",
            );
        }
        Some(receiver)
            if matches!(&receiver.kind, ReceiverKind::Typed(_, ty)
                if types::inside(types::referent(ty).unwrap_or(ty), "Arc").is_some()) =>
        {
            errors.at(
                receiver,
                "a tool takes `&self`; for an `Arc` to clone, write `#[state] this: &Arc<Self>` here, and give `.toolset(..)` an `Arc`",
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

fn options(tool: &Tool, errors: &mut Errors) {
    let options = &tool.options;
    let has_docs = tool.docs.iter().any(|doc| doc_text(doc).is_none_or(|text| !text.trim().is_empty()));
    if !has_docs && options.description.is_none() {
        errors.at(
            &tool.signature.ident,
            "a model chooses a tool by its description; add a `///` doc comment, or `description = \"..\"`",
        );
    }
    let mut require = |option: &Option<Written<Expr>>, fits: fn(Literal) -> bool, message: &str| {
        if let Some(Written { value, .. }) = option
            && Literal::of(value).is_some_and(|literal| !fits(literal))
        {
            errors.at(value, message);
        }
    };
    require(
        &options.description,
        |literal| matches!(literal, Literal::Text(text) if !text.trim().is_empty()),
        "a model chooses a tool by its description; write a string that says what it does",
    );
    require(
        &options.retries,
        |literal| literal.number::<u32>().is_some(),
        "write a number of further attempts here",
    );
    require(&options.max_output, |literal| literal.number::<u64>().is_some(), "write a number of bytes here");
    require(
        &options.meta,
        |_| false,
        "`meta` is a JSON object; write `json!({..})`, or a struct that is `Serialize`",
    );
    if !rules::is_portable_name(&tool.name()) {
        let rule = "providers only accept a name of 1 to 64 ASCII letters, digits, `_` or `-` that starts with a letter or `_`";
        match &options.name {
            Some(name) => errors.at(&name.value, rule),
            None => errors
                .at(&tool.signature.ident, format!("{rule}; rename the function, or add `name = \"..\"`")),
        }
    }
    if let Some(case) = &options.rename_all
        && tool.case().is_none()
    {
        let known: Vec<String> = CASES.iter().map(|(known, _)| format!("{known:?}")).collect();
        errors.at(&case.value, format!("unknown case; use one of {}", known.join(", ")));
    }
}

fn inline(tool: &Tool, errors: &mut Errors) {
    let Some(inline) = &tool.options.inline else { return };
    if tool.signature.asyncness.is_some() {
        errors.at(&inline.key, "an `async fn` never goes to the blocking pool; remove `inline`");
    } else if let Some(timeout) = &tool.options.timeout {
        errors
            .at(&timeout.key, "no timeout can end the wait for an `inline` function; remove one of the two");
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
    } else if parameter.ident().is_none() && parameter.options.rename.is_none() {
        errors.at(
            &parameter.pattern,
            "the model needs a name for this argument; give it one, or mark a struct `#[arg(flatten)]`",
        );
    } else {
        limits(parameter, errors);
    }
}

fn flattened(parameter: &Parameter, errors: &mut Errors) {
    if types::kind(&parameter.ty).is_some() || types::inside(&parameter.ty, "Option").is_some() {
        errors.at(&parameter.ty, "only a struct with fixed fields can be flattened; remove `flatten`");
    }
    if let Some(question) = &parameter.question {
        errors.at(question, "`#[ask]` makes a form of a struct's fields by itself; remove `flatten`");
    }
    for other in parameter.options.keys.iter().filter(|key| *key != "flatten") {
        errors.at(
            other,
            "this option cannot go with `flatten`; put it on the struct's fields, with serde or schemars",
        );
    }
}

fn limits(parameter: &Parameter, errors: &mut Errors) {
    let (kind, limits) = (types::kind(&parameter.ty), &parameter.options.limits);
    for (limit, Written { key, value }) in limits {
        let (kinds, what): (&[Kind], _) = match limit.applies_to() {
            Limited::Numbers if matches!(limit, Limit::Min | Limit::Max) => {
                (&[Kind::Number], "numbers; for a string or a list, use `min_len` or `max_len`")
            }
            Limited::Numbers => (&[Kind::Number], "numbers; remove it"),
            Limited::StringsAndLists => {
                (&[Kind::Text, Kind::List], "strings and lists; for a number, use `min` or `max`")
            }
            Limited::Strings => (&[Kind::Text], "strings; remove it"),
        };
        if kind.is_some_and(|kind| !kinds.contains(&kind)) {
            errors.at(key, format!("`{key}` applies to {what}"));
        } else if let Some(literal) = Literal::of(value) {
            let (fits, expected) = match limit.applies_to() {
                Limited::Numbers => (literal.number::<f64>().is_some(), "a number here"),
                Limited::StringsAndLists => {
                    (literal.number::<u64>().is_some(), "a whole number here, zero or more")
                }
                Limited::Strings => (matches!(literal, Literal::Text(_)), "a string here"),
            };
            if !fits {
                errors.at(value, format!("write {expected}"));
            }
        }
    }
    let number = |wanted: Limit| {
        let (_, Written { key, value }) = limits.iter().find(|(limit, _)| *limit == wanted)?;
        Some((key, Literal::of(value)?.number::<f64>()?))
    };
    let pairs = [
        (Limit::Min, Limit::Max),
        (Limit::Min, Limit::ExclusiveMax),
        (Limit::ExclusiveMin, Limit::Max),
        (Limit::ExclusiveMin, Limit::ExclusiveMax),
        (Limit::MinLen, Limit::MaxLen),
    ];
    for (low, high) in pairs {
        let is_exclusive = low == Limit::ExclusiveMin || high == Limit::ExclusiveMax;
        if let (Some((low, lowest)), Some((high, highest))) = (number(low), number(high))
            && (lowest > highest || lowest == highest && is_exclusive)
        {
            errors.at(low, format!("no value fits both `{low} = {lowest}` and `{high} = {highest}`; lower this one or raise the other"));
        }
    }
}
