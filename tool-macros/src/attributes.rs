//! Reads `option`, `option = value` and `option("a", "b")` against a table of what is allowed.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Path, Token, UnOp};

use crate::check::Errors;

/// What an option takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    Nothing,
    Text,
    Texts,
    Expression,
    /// An expression, and the option may come more than once.
    Expressions,
    NothingOrExpression,
    Path,
}

pub(crate) type Table = &'static [(&'static str, Takes)];

pub(crate) const ON_FUNCTION: Table = &[
    ("name", Takes::Text),
    ("title", Takes::Text),
    ("description", Takes::Expression),
    ("read_only", Takes::Nothing),
    ("idempotent", Takes::Nothing),
    ("destructive", Takes::Nothing),
    ("additive", Takes::Nothing),
    ("closed_world", Takes::Nothing),
    ("tags", Takes::Texts),
    ("scopes", Takes::Texts),
    ("confirm", Takes::Text),
    ("confirm_with", Takes::Path),
    ("rate_limit", Takes::Text),
    ("caller_rate_limit", Takes::Text),
    ("timeout", Takes::Text),
    ("retries", Takes::Expression),
    ("ends_turn", Takes::Nothing),
    ("max_output", Takes::Expression),
    ("rename_all", Takes::Text),
    ("meta", Takes::Expression),
    ("allow", Takes::Texts),
    ("crate", Takes::Path),
];

pub(crate) const ON_PARAMETER: Table = &[
    ("min", Takes::Expression),
    ("max", Takes::Expression),
    ("exclusive_min", Takes::Expression),
    ("exclusive_max", Takes::Expression),
    ("multiple_of", Takes::Expression),
    ("min_len", Takes::Expression),
    ("max_len", Takes::Expression),
    ("pattern", Takes::Expression),
    ("format", Takes::Expression),
    ("default", Takes::NothingOrExpression),
    ("example", Takes::Expressions),
    ("rename", Takes::Text),
    ("flatten", Takes::Nothing),
    ("idempotency_key", Takes::Nothing),
];

pub(crate) const ON_IMPL: Table = &[("crate", Takes::Path)];

pub(crate) enum Value {
    Flag,
    Text(LitStr),
    Texts(Vec<LitStr>),
    Expression(Box<Expr>),
    Path(Path),
}

/// One option, with the token that an error about it points at.
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) key: Ident,
    pub(crate) value: Value,
}

#[derive(Default)]
pub(crate) struct Settings(pub(crate) Vec<Setting>);

impl Settings {
    /// Adds the options in `tokens`. A bad one is reported, and the rest are still read.
    pub(crate) fn read(&mut self, tokens: TokenStream, table: Table, errors: &mut Errors) {
        let parser = |input: ParseStream<'_>| {
            while !input.is_empty() {
                if let Err(error) = self.read_one(input, table) {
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

    fn read_one(&mut self, input: ParseStream<'_>, table: Table) -> syn::Result<()> {
        let key = Ident::parse_any(input)
            .map_err(|error| {
                syn::Error::new(error.span(), "write each option as `option` or `option = value`")
            })?
            .unraw();
        let refuse = |message: String| syn::Error::new(key.span(), message);
        let Some(&(name, takes)) = table.iter().find(|(name, _)| key == name) else {
            return Err(refuse(unknown(&key.to_string(), table)));
        };
        if takes != Takes::Expressions && self.get(name).is_some() {
            return Err(refuse(format!("`{name}` is given twice; remove one")));
        }
        let is_bare = is_at_end(input) || input.peek(Ident::peek_any);
        let (value, form) = match takes {
            Takes::Nothing | Takes::NothingOrExpression if is_bare => (Ok(Value::Flag), ""),
            Takes::Nothing => return Err(refuse(format!("`{name}` takes no value; write it alone"))),
            Takes::Text => (assigned(input).map(Value::Text), " = \"..\""),
            Takes::Path => (assigned(input).map(Value::Path), " = some::path"),
            Takes::Texts => (texts(input), "(\"a\", \"b\")"),
            _ => (assigned(input).map(Value::Expression), " = value"),
        };
        let value = value.map_err(|_| refuse(format!("write this option as `{name}{form}`")))?;
        self.0.push(Setting { name, key, value });
        if is_at_end(input) {
            Ok(())
        } else {
            Err(input.error("options are separated by commas; add one before this"))
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.name == name)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&LitStr> {
        if let Value::Text(text) = &self.get(name)?.value { Some(text) } else { None }
    }

    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        if let Value::Path(path) = &self.get(name)?.value { Some(path) } else { None }
    }
}

fn unknown(key: &str, table: Table) -> String {
    let is_in = |table: Table| table.iter().any(|(name, _)| *name == key);
    let names = || table.iter().map(|(name, _)| *name);
    let likeness = |name: &&str| strsim::jaro_winkler(key, name);
    let nearest =
        names().filter(|name| likeness(name) > 0.85).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    if is_in(ON_PARAMETER) {
        format!("`{key}` is an option of a parameter; move it to `#[arg(..)]` on the parameter")
    } else if is_in(ON_FUNCTION) {
        let fix = if key == "description" {
            "describe this with a `///` doc comment"
        } else {
            "move it to `#[agent_tool(..)]`"
        };
        format!("`{key}` is an option of a tool; {fix}")
    } else if let Some(nearest) = nearest {
        format!("unknown option `{key}`; did you mean `{nearest}`?")
    } else {
        let names: Vec<String> = names().map(|name| format!("`{name}`")).collect();
        format!("unknown option `{key}`; remove it, or use one of: {}", names.join(", "))
    }
}

fn is_at_end(input: ParseStream<'_>) -> bool {
    input.is_empty() || input.peek(Token![,])
}

fn assigned<T: Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn texts(input: ParseStream<'_>) -> syn::Result<Value> {
    let list;
    syn::parenthesized!(list in input);
    let texts = Punctuated::<LitStr, Token![,]>::parse_terminated.parse2(list.parse()?)?;
    Ok(Value::Texts(texts.into_iter().collect()))
}

impl Value {
    /// The value as JSON, if it is a literal.
    pub(crate) fn json(&self) -> Option<String> {
        match self {
            Self::Flag => Some("true".to_owned()),
            Self::Text(text) => Some(json_string(&text.value())),
            Self::Texts(texts) => {
                let texts: Vec<String> = texts.iter().map(|text| json_string(&text.value())).collect();
                Some(format!("[{}]", texts.join(",")))
            }
            Self::Expression(expression) => literal(expression),
            Self::Path(_) => None,
        }
    }
}

fn literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Group(group) => literal(&group.expr),
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => literal(&negated.expr)
            .filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
            .map(|digits| format!("-{digits}")),
        Expr::Array(list) => {
            let items: Option<Vec<String>> = list.elems.iter().map(literal).collect();
            Some(format!("[{}]", items?.join(",")))
        }
        Expr::Lit(ExprLit { lit, .. }) => match lit {
            Lit::Int(int) => Some(int.base10_digits().to_owned()),
            Lit::Float(float) => float.base10_parse::<f64>().ok().map(|float| format!("{float:?}")),
            Lit::Bool(flag) => Some(flag.value.to_string()),
            Lit::Str(text) => Some(json_string(&text.value())),
            Lit::Char(letter) => Some(json_string(&letter.value().to_string())),
            _ => None,
        },
        _ => None,
    }
}

pub(crate) fn json_string(text: &str) -> String {
    let escape = |c: char| {
        if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.to_string() }
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
