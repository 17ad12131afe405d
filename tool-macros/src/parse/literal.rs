//! An expression whose value is known at compile time.

use std::str::FromStr;

use syn::{Expr, ExprLit, Lit, UnOp};

pub(crate) enum Literal {
    Bool(bool),
    /// In JSON's spelling, with every digit.
    Number(String),
    Text(String),
    List(Vec<Literal>),
}

impl Literal {
    pub(crate) fn of(expression: &Expr) -> Option<Self> {
        match expression {
            Expr::Group(group) => Self::of(&group.expr),
            Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => match Self::of(&negated.expr)? {
                Self::Number(digits) if !digits.starts_with('-') => Some(Self::Number(format!("-{digits}"))),
                _ => None,
            },
            Expr::Array(list) => list.elems.iter().map(Self::of).collect::<Option<_>>().map(Self::List),
            Expr::Lit(ExprLit { lit, .. }) => match lit {
                Lit::Int(int) => Some(Self::Number(int.base10_digits().to_owned())),
                Lit::Float(float) => Some(Self::Number(format!("{:?}", float.base10_parse::<f64>().ok()?))),
                Lit::Bool(flag) => Some(Self::Bool(flag.value)),
                Lit::Str(text) => Some(Self::Text(text.value())),
                Lit::Char(letter) => Some(Self::Text(letter.value().to_string())),
                _ => None,
            },
            _ => None,
        }
    }

    /// The value, if it is a number that a `T` can hold.
    pub(crate) fn number<T: FromStr>(&self) -> Option<T> {
        if let Self::Number(digits) = self { digits.parse().ok() } else { None }
    }

    pub(crate) fn to_json(&self) -> String {
        let escape = |c: char| {
            if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.to_string() }
        };
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Number(digits) => digits.clone(),
            Self::Text(text) => format!("\"{}\"", text.chars().map(escape).collect::<String>()),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::to_json).collect::<Vec<_>>().join(","))
            }
        }
    }
}
