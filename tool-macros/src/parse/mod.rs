//! Reads an annotated function into a model that remembers where each part was written.

mod literal;
mod options;

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, FnArg, Ident, Meta, Pat, PatType, Signature, Token, Type, Visibility};

use crate::errors::Errors;
use crate::rules::{self, Piece};
pub(crate) use literal::Literal;
pub(crate) use options::{ArgOptions, ListedPart, Options, ToolOptions, ToolsetOptions, Written};

/// Where a function was written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Free,
    Toolset,
}

pub(crate) struct Tool {
    pub(crate) options: ToolOptions,
    pub(crate) docs: Vec<Expr>,
    pub(crate) conditions: Vec<TokenStream>,
    pub(crate) visibility: Visibility,
    pub(crate) signature: Signature,
    pub(crate) parameters: Vec<Parameter>,
}

pub(crate) struct Parameter {
    pub(crate) pattern: Pat,
    pub(crate) ty: Type,
    pub(crate) role: Role,
    pub(crate) docs: Vec<Expr>,
    pub(crate) options: ArgOptions,
    /// The question in `#[ask(..)]`.
    pub(crate) question: Option<syn::LitStr>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Argument,
    State,
    Context,
}

type Case = fn(&str) -> String;

/// The values of `rename_all`, as serde spells them.
pub(crate) const CASES: &[(&str, Case)] = &[
    ("camelCase", str::to_lower_camel_case),
    ("PascalCase", str::to_upper_camel_case),
    ("snake_case", str::to_owned),
    ("kebab-case", str::to_kebab_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("SCREAMING-KEBAB-CASE", str::to_shouty_kebab_case),
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
];

/// The body is never parsed, so that one that is half typed does no harm.
pub(crate) fn tool(options: TokenStream, item: TokenStream, errors: &mut Errors) -> Option<Tool> {
    let head = |input: ParseStream<'_>| {
        let head = (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
        input.parse::<TokenStream>().map(|_body| head)
    };
    match head.parse2(item) {
        Ok((attributes, visibility, signature)) => {
            Some(Tool::new(options, &attributes, visibility, signature, errors))
        }
        Err(error) => {
            errors
                .push(syn::Error::new(error.span(), format!("`#[agent_tool]` goes on a function: {error}")));
            None
        }
    }
}

impl Tool {
    pub(crate) fn new(
        tokens: TokenStream,
        attributes: &[Attribute],
        visibility: Visibility,
        signature: Signature,
        errors: &mut Errors,
    ) -> Self {
        let mut options = ToolOptions::default();
        options.read(tokens, errors);
        let parameters = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(Parameter::new(typed, errors)),
            FnArg::Receiver(_) => None,
        });
        Self {
            options,
            docs: docs(attributes),
            conditions: attributes
                .iter()
                .filter_map(|attribute| condition(&attribute.meta))
                .map(|condition| quote!(#[#condition]))
                .collect(),
            visibility,
            parameters: parameters.collect(),
            signature,
        }
    }

    pub(crate) fn name(&self) -> String {
        match &self.options.name {
            Some(name) => name.value.value(),
            None => self.signature.ident.unraw().to_string(),
        }
    }

    /// The parameters that the model fills.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.role == Role::Argument)
    }

    /// The name of `parameter` in JSON, unless it is flattened.
    pub(crate) fn json_name(&self, parameter: &Parameter) -> Option<String> {
        if parameter.is_flattened() {
            return None;
        }
        if let Some(name) = &parameter.options.rename {
            return Some(name.value.value());
        }
        let name = parameter.ident()?.unraw().to_string();
        match self.case() {
            Some(convert) => Some(convert(&name)),
            None => Some(name),
        }
    }

    /// What `rename_all` does to a name, if it is given and known.
    pub(crate) fn case(&self) -> Option<Case> {
        let written = self.options.rename_all.as_ref()?.value.value();
        CASES.iter().find(|(known, _)| written == *known).map(|(_, convert)| *convert)
    }

    /// The arguments that are marked `idempotency_key`.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Parameter> {
        self.arguments().filter(|argument| argument.options.idempotency_key.is_some())
    }

    /// `template` with each placeholder's Rust name replaced by the argument's name in JSON.
    pub(crate) fn question(&self, template: &str) -> Result<String, String> {
        let pieces = rules::template(template)
            .ok_or("a brace that is not part of a `{placeholder}` must be doubled")?;
        let written = pieces.into_iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.replace('{', "{{").replace('}', "}}")),
            Piece::Placeholder(name) => Ok(format!("{{{}}}", self.placeholder(name)?)),
        });
        written.collect()
    }

    fn placeholder(&self, name: &str) -> Result<String, String> {
        let is_named = |argument: &&Parameter| {
            argument.label() == name || self.json_name(argument).is_some_and(|json| json == name)
        };
        if let Some(json_name) = self.arguments().find(is_named).and_then(|argument| self.json_name(argument))
        {
            return Ok(json_name);
        }
        // Only `build()` can see a flattened struct's fields.
        if self.arguments().any(Parameter::is_flattened) {
            return Ok(name.to_owned());
        }
        let names: Vec<String> =
            self.arguments().map(|argument| format!("`{{{}}}`", argument.label())).collect();
        let fix = if names.is_empty() { "remove it".to_owned() } else { format!("use {}", names.join(", ")) };
        Err(format!("`{{{name}}}` is not one of this tool's arguments; {fix}"))
    }
}

impl Parameter {
    fn new(typed: &PatType, errors: &mut Errors) -> Self {
        let mut role = None;
        let mut options = ArgOptions::default();
        let mut question = None;
        for attribute in &typed.attrs {
            let name = attribute.path().get_ident().map(Ident::to_string).unwrap_or_default();
            let marked = match (name.as_str(), &attribute.meta) {
                ("state", Meta::Path(_)) => Role::State,
                ("context", Meta::Path(_)) => Role::Context,
                ("arg", Meta::List(list)) => {
                    options.read(list.tokens.clone(), errors);
                    Role::Argument
                }
                ("ask", _) => {
                    match attribute.parse_args::<syn::LitStr>() {
                        Ok(text) if question.is_none() && !text.value().trim().is_empty() => {
                            question = Some(text)
                        }
                        _ => errors.at(
                            attribute,
                            "write one question for the person, as in `#[ask(\"Which account?\")]`",
                        ),
                    }
                    Role::Argument
                }
                ("state" | "context" | "arg", _) => {
                    errors.at(attribute, "write `#[state]`, `#[context]` or `#[arg(option, ..)]`");
                    if name == "arg" { Role::Argument } else { Role::State }
                }
                ("cfg" | "cfg_attr", _) => {
                    errors.at(attribute, "a tool's parameter cannot be conditional; put `#[cfg]` on two versions of the function");
                    continue;
                }
                ("serde" | "schemars", _) => {
                    errors.at(attribute, format!("`#[{name}]` does not work on a parameter; use `#[arg(..)]`, as in `#[arg(default)]` or `#[arg(rename = \"..\")]`, or move the parameter into a struct and take that with `#[arg(flatten)]`"));
                    continue;
                }
                _ => continue,
            };
            if *role.get_or_insert(marked) != marked {
                errors.at(
                    attribute,
                    "a parameter takes only one of `#[arg]`, `#[state]` and `#[context]`; remove one",
                );
            }
        }
        let (pattern, ty) = ((*typed.pat).clone(), (*typed.ty).clone());
        Self {
            pattern,
            ty,
            role: role.unwrap_or(Role::Argument),
            docs: docs(&typed.attrs),
            options,
            question,
        }
    }

    pub(crate) fn ident(&self) -> Option<&Ident> {
        if let Pat::Ident(binding) = &self.pattern { Some(&binding.ident) } else { None }
    }

    /// Its name in Rust, for messages.
    pub(crate) fn label(&self) -> String {
        self.ident().map_or("_".to_owned(), |ident| ident.unraw().to_string())
    }

    pub(crate) fn is_flattened(&self) -> bool {
        self.options.flatten.is_some()
    }
}

/// The part of an attribute that can remove its item: a `cfg`, alone or inside a `cfg_attr`.
fn condition(meta: &Meta) -> Option<TokenStream> {
    if meta.path().is_ident("cfg") {
        return Some(quote!(#meta));
    }
    let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    let (predicate, inner) = (parts.first()?, parts.iter().skip(1).filter_map(condition).collect::<Vec<_>>());
    (!inner.is_empty()).then(|| quote!(cfg_attr(#predicate, #(#inner),*)))
}

fn docs(attributes: &[Attribute]) -> Vec<Expr> {
    let docs = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(pair.value.clone()),
        _ => None,
    });
    docs.collect()
}

/// The text of a doc comment, unless it is a macro call such as `include_str!`.
pub(crate) fn doc_text(doc: &Expr) -> Option<String> {
    match doc {
        Expr::Group(group) => doc_text(&group.expr),
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
