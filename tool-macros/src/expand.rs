//! Prints a checked tool: static data, and one closure that reads the arguments and calls the function.
//!
//! Each of the user's types is checked at its own span only, so that a missing trait gives one error there.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path, ReturnType};

use crate::parse::{Literal, Parameter, Place, Role, Tool, Written, doc_text};
use crate::types::{self, Borrow};

/// The type that lets `tools![..]` find a function by its path. It is there after an error too, so that
/// no second error follows.
pub(crate) fn free_function(tool: &Tool, is_sound: bool) -> TokenStream {
    let Tool { conditions, visibility, signature, .. } = tool;
    if signature.receiver().is_some() {
        return TokenStream::new();
    }
    let (name, root) = (&signature.ident, root(tool.options.crate_path.as_ref()));
    let spec = if is_sound { spec(tool, Place::Free) } else { quote!(&__tc::Spec::BROKEN) };
    let spec = with_imports(&root, spec);
    quote! {
        #(#conditions)*
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name {}

        #(#conditions)*
        impl #root::__private::Declared for #name {
            const SPEC: &'static #root::__private::Spec = #spec;
        }
    }
}

/// The path of the `tool_core` crate.
pub(crate) fn root(option: Option<&Written<Path>>) -> TokenStream {
    match option {
        Some(path) => path.value.to_token_stream(),
        None => quote!(::tool_core),
    }
}

/// Everything that generated code names goes through `__tc`, so that nothing of the user's can shadow it.
pub(crate) fn with_imports(root: &TokenStream, value: TokenStream) -> TokenStream {
    quote!({
        #[allow(unused_imports)]
        use #root::__private::{self as __tc, Converted as _, Plain as _, Unprinted as _};
        #value
    })
}

pub(crate) fn spec(tool: &Tool, place: Place) -> TokenStream {
    let name = tool.name();
    let written = tool.signature.ident.span().unwrap();
    let source = format!("{} at {}:{}", tool.signature.ident.unraw(), written.file(), written.line());
    let docs = docs(&tool.docs);
    let options = options(tool);
    let parameters = tool.arguments().map(|argument| parameter(tool, argument));
    let receiver = tool.signature.receiver().map(|_| quote!(__tc::Need::state::<Self>("self"),));
    let needs = tool.parameters.iter().filter_map(|parameter| {
        let (ty, label) = (types::referent(&parameter.ty)?, parameter.label());
        match parameter.role {
            Role::State => Some(quote!(__tc::Need::state::<#ty>(#label))),
            Role::Context => Some(quote!(__tc::Need::context::<#ty>(#label))),
            Role::Argument => None,
        }
    });
    let start = start(tool, place);
    quote! {
        &__tc::Spec {
            name: #name,
            module: ::core::module_path!(),
            source: #source,
            docs: #docs,
            options: &[#(#options),*],
            parameters: &[#(#parameters),*],
            needs: &[#receiver #(#needs),*],
            start: #start,
        }
    }
}

fn docs(docs: &[Expr]) -> TokenStream {
    let line = |doc| doc_text(doc).map(|text| text.strip_prefix(' ').unwrap_or(&text).to_owned());
    match docs.iter().map(line).collect::<Option<Vec<String>>>() {
        Some(lines) => lines.join("\n").into_token_stream(),
        None => {
            let lines = docs
                .iter()
                .map(|doc| line(doc).map_or_else(|| doc.to_token_stream(), ToTokens::into_token_stream));
            quote!(::core::concat!(#(#lines, "\n"),*))
        }
    }
}

/// A `ToolOption` for each option that the definition shows.
fn options(tool: &Tool) -> Vec<TokenStream> {
    let options = &tool.options;
    let flag = |option: &Option<Written<()>>| option.as_ref().map(|_| TokenStream::new());
    let text =
        |option: &Option<Written<syn::LitStr>>| option.as_ref().map(|Written { value, .. }| quote!((#value)));
    let texts = |option: &Option<Written<Vec<syn::LitStr>>>| {
        option.as_ref().map(|Written { value, .. }| quote!((&[#(#value),*])))
    };
    let value = |option: &Option<Written<Expr>>| {
        option.as_ref().map(|option| given(&option.value)).map(|given| quote!((#given)))
    };
    let derived = |text: Option<String>| text.map(|text| quote!((#text)));
    let question = options.confirm.as_ref().and_then(|template| tool.question(&template.value.value()).ok());
    let decider =
        options.confirm_with.as_ref().map(|path| path.value.to_token_stream().to_string().replace(' ', ""));
    let variants = [
        (quote!(Title), text(&options.title)),
        (quote!(Description), value(&options.description)),
        (quote!(ReadOnly), flag(&options.read_only)),
        (quote!(Idempotent), flag(&options.idempotent)),
        (quote!(Destructive), flag(&options.destructive)),
        (quote!(Additive), flag(&options.additive)),
        (quote!(ClosedWorld), flag(&options.closed_world)),
        (quote!(Tags), texts(&options.tags)),
        (quote!(Scopes), texts(&options.scopes)),
        (quote!(Confirm), derived(question)),
        (quote!(ConfirmWith), derived(decider)),
        (quote!(RateLimit), text(&options.rate_limit)),
        (quote!(CallerRateLimit), text(&options.caller_rate_limit)),
        (quote!(IdempotencyKey), derived(tool.keys().next().and_then(|key| tool.json_name(key)))),
        (quote!(Retries), value(&options.retries)),
        (quote!(EndsTurn), flag(&options.ends_turn)),
        (quote!(Timeout), text(&options.timeout)),
        (quote!(MaxOutput), value(&options.max_output)),
        (quote!(Meta), value(&options.meta)),
        (quote!(Icons), value(&options.icons)),
        (quote!(Allow), texts(&options.allow)),
    ];
    let given = variants.into_iter().filter(|(_, fields)| fields.is_some());
    let asked = tool.arguments().filter_map(|argument| {
        let (name, question) = (tool.json_name(argument)?, argument.question.as_ref()?);
        Some(quote!(__tc::ToolOption::Ask { argument: #name, question: #question }))
    });
    given.map(|(variant, fields)| quote!(__tc::ToolOption::#variant #fields)).chain(asked).collect()
}

/// A literal becomes JSON text, which costs the compiler less than a closure.
fn given(expression: &Expr) -> TokenStream {
    match Literal::of(expression).map(|literal| literal.to_json()) {
        Some(json) => quote!(__tc::Given::Json(#json)),
        None => lazy(expression),
    }
}

fn lazy(value: &impl ToTokens) -> TokenStream {
    let value = quote_spanned!(here(value)=> &(#value));
    quote!(__tc::Given::Lazy(|| __tc::Shown::shown(#value)))
}

/// The location of `tokens`, marked as generated so that lints leave it alone.
fn here(tokens: &impl ToTokens) -> Span {
    Span::call_site().located_at(tokens.span())
}

fn parameter(tool: &Tool, parameter: &Parameter) -> TokenStream {
    let label = parameter.label();
    let name = tool.json_name(parameter).map_or(quote!(__tc::None), |name| quote!(__tc::Some(#name)));
    let docs = docs(&parameter.docs);
    let written = &parameter.options;
    let mut options = Vec::new();
    for (limit, Written { value, .. }) in &written.limits {
        let (limit, value) = (format_ident!("{}", format!("{limit:?}")), given(value));
        options.push(quote!(__tc::ArgOption::Limit(__tc::Limit::#limit, #value)));
    }
    let default = match computed_default(parameter) {
        Some(computed) => Some(lazy(&computed)),
        None => written.default.as_ref().and_then(|default| default.value.as_ref()).map(given),
    };
    options.extend(default.map(|default| quote!(__tc::ArgOption::Default(#default))));
    options
        .extend(written.examples.iter().map(given).map(|example| quote!(__tc::ArgOption::Example(#example))));
    options.extend(written.aliases.iter().map(|alias| quote!(__tc::ArgOption::Alias(#alias))));
    options.extend(written.idempotency_key.as_ref().map(|_| quote!(__tc::ArgOption::IdempotencyKey)));
    let ty = owned_type(parameter);
    let printer = quote!(__tc::Printers::<#ty>::DEBUG.or(__tc::Printers::<#ty>::JSON));
    quote!(__tc::Parameter { ident: #label, name: #name, docs: #docs, options: &[#(#options),*], printer: #printer })
}

/// The type that holds an argument, which owns what the function borrows.
fn owned_type(parameter: &Parameter) -> TokenStream {
    let optional = types::inside(&parameter.ty, "Option");
    let span = here(&parameter.ty);
    let owned = match types::borrow(optional.unwrap_or(&parameter.ty)) {
        Some(Borrow::Text) => quote!(__tc::String),
        Some(Borrow::Slice(item)) => types::without_lifetimes(&quote_spanned!(span=> __tc::Vec<#item>)),
        None => return types::without_lifetimes(&parameter.ty),
    };
    if optional.is_some() { quote_spanned!(span=> __tc::Option<#owned>) } else { owned }
}

/// A default that is not a literal. It is evaluated for each call that needs it.
fn computed_default(parameter: &Parameter) -> Option<TokenStream> {
    let Written { key, value } = parameter.options.default.as_ref()?;
    let ty = owned_type(parameter);
    let Some(expression) = value else {
        return Some(quote_spanned!(here(key)=> <#ty as ::core::default::Default>::default()));
    };
    if Literal::of(expression).is_some() {
        return None;
    }
    // A typed `let` reports a mismatch on the expression alone.
    let (span, local) = (here(expression), Ident::new("__default", Span::mixed_site()));
    let is_optional_borrow = types::inside(&parameter.ty, "Option").and_then(types::borrow).is_some();
    let is_string = types::name(&parameter.ty).is_some_and(|name| name == "String");
    Some(match types::borrow(&parameter.ty) {
        Some(Borrow::Slice(_)) => quote_spanned!(span=> <#ty as ::core::convert::From<_>>::from(#expression)),
        text if text.is_some() || is_string => {
            quote_spanned!(span=> { let #local: &::core::primitive::str = &(#expression); <#ty as ::core::convert::From<_>>::from(#local) })
        }
        _ if is_optional_borrow => {
            let declared = types::without_lifetimes(&parameter.ty);
            quote_spanned!(span=> { let #local: #declared = #expression; #local.map(__tc::ToOwned::to_owned) })
        }
        _ => quote_spanned!(span=> { let #local: #ty = #expression; #local }),
    })
}

/// An argument's slot, located at the end of its type so that `&mut slot` can underline all of it.
fn slot(position: usize, argument: &Parameter) -> Ident {
    let end = argument.ty.to_token_stream().into_iter().last().map_or(argument.ty.span(), |last| last.span());
    format_ident!("__slot{position}", span = Span::mixed_site().located_at(end))
}

fn start(tool: &Tool, place: Place) -> TokenStream {
    let local = |name: &str| Ident::new(name, Span::mixed_site());
    let (arguments, env) = (local("__arguments"), local("__env"));
    let slots: Vec<Ident> =
        tool.arguments().enumerate().map(|(position, argument)| slot(position, argument)).collect();
    let owned = tool.arguments().map(owned_type);
    let filled = tool.arguments().zip(&slots).map(
        |(argument, slot)| quote_spanned!(Span::mixed_site().located_at(argument.ty.span())=> &mut #slot),
    );
    // This has the span of `&mut slot`, so the compiler drops that cast's longer error as a repeat.
    let empty = tool.arguments().zip(&slots).map(|(argument, slot)| {
        let end = Ident::new("EMPTY", slot.span());
        quote_spanned!(Span::mixed_site().located_at(argument.ty.span())=> __tc::Argument::#end)
    });
    let defaults = tool.arguments().zip(&slots).filter_map(|(argument, slot)| {
        computed_default(argument)
            .map(|default| quote!(if #slot.0.is_none() { #slot.0 = __tc::Some(#default); }))
    });

    let (returned, span) = match &tool.signature.output {
        ReturnType::Default => (quote!(()), Span::call_site()),
        ReturnType::Type(_, ty) => (types::without_lifetimes(ty), here(types::referent(ty).unwrap_or(ty))),
    };
    let finish = quote_spanned!(span=> __tc::Returned::<#returned>(__tc::PhantomData).finish());
    let found = local("__finish");
    // Printed again, as a result may borrow from the arguments, with a lifetime that only exists inside the call.
    let reply = quote!(#finish.reply);

    let name = &tool.signature.ident;
    let function = if place == Place::Toolset { quote!(Self::#name) } else { quote!(#name) };
    let confirm = tool.options.confirm_with.as_ref().map(|Written { value: decide, .. }| {
        let inputs = inputs(tool, &slots, &env, quote!(get));
        let future = quote_spanned!(here(decide)=> __tc::Box::pin(async move { __tc::Decided::decided(#decide(#(#inputs),*)).await }));
        let decision = local("__decision");
        quote!(if let __tc::Some(#decision) = #arguments.decision() { *#decision = __tc::Some(#future); return __tc::None; })
    });
    let inputs = inputs(tool, &slots, &env, quote!(take));
    let borrows = |argument: &Parameter| {
        types::borrow(types::inside(&argument.ty, "Option").unwrap_or(&argument.ty)).is_some()
    };
    let call = quote_spanned!(here(name)=> #function(#(#inputs),*));
    let polled = |value: TokenStream| {
        let future =
            quote_spanned!(here(name)=> __tc::Box::pin(async move { (#reply)(#value, #env.form()) }));
        quote!(__tc::Work::Async(#future))
    };
    let work = match tool.signature.asyncness {
        // The function's own future needs no `async` block around it, which would double the time to compile.
        Some(_) if !tool.arguments().any(borrows) => {
            let future = quote_spanned!(here(name)=> __tc::Box::new(#call));
            quote!(#env.work(#found, #future))
        }
        Some(_) => polled(quote_spanned!(here(name)=> #call.await)),
        None if tool.options.inline.is_some() => polled(call),
        None => {
            quote!(__tc::Work::Blocking(__tc::Box::new(move |#env| (#reply)(#function(#(#inputs),*), #env.form()))))
        }
    };
    quote! {
        |mut #arguments, #env| {
            #(let mut #slots = __tc::Slot::<#owned>(#empty);)*
            let #found = #finish;
            if !#arguments.read(&mut [#(#filled),*], #found.returns) {
                return __tc::None;
            }
            #(#defaults)*
            #confirm
            #[allow(deprecated)]
            __tc::Some(#work)
        }
    }
}

/// An expression for each of the function's inputs. `access` is the method that gives an owned argument.
fn inputs(tool: &Tool, slots: &[Ident], env: &Ident, access: TokenStream) -> Vec<TokenStream> {
    let mut slots = slots.iter();
    let mut states = 0_usize..;
    let mut state = || states.next().map(|position| quote!(#env.state(#position)));
    let receiver = tool.signature.receiver().and_then(|_| state());
    let parameters = tool.parameters.iter().filter_map(|parameter| match parameter.role {
        Role::State => state(),
        Role::Context => Some(quote!(#env.context())),
        Role::Argument => slots.next().map(|slot| match types::inside(&parameter.ty, "Option") {
            Some(inner) if types::borrow(inner).is_some() => quote!(#slot.get().as_deref()),
            _ if types::borrow(&parameter.ty).is_some() => quote!(#slot.get()),
            _ => quote!(#slot.#access()),
        }),
    });
    receiver.into_iter().chain(parameters).collect()
}
