//! What a type's spelling tells. It only sharpens errors and finds borrows; traits decide the rest.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, Lifetime, PathArguments, Type};

/// Looks through parentheses, and through the invisible group around a `$ty`.
pub(crate) fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        other => other,
    }
}

/// The last segment of a path, such as `Option` for `std::option::Option<u8>`.
pub(crate) fn name(ty: &Type) -> Option<String> {
    let Type::Path(path) = peel(ty) else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

/// The `T` of `Wrapper<T>`.
pub(crate) fn inside<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = peel(ty) else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = generics.args.first()? { Some(inner) } else { None }
}

/// The `T` of `&T`.
pub(crate) fn referent(ty: &Type) -> Option<&Type> {
    match peel(ty) {
        Type::Reference(reference) if reference.mutability.is_none() => Some(peel(&reference.elem)),
        _ => None,
    }
}

/// What a borrowed argument points into.
pub(crate) enum Borrow<'a> {
    Text,
    Slice(&'a Type),
}

/// For `&str` and `&[T]`.
pub(crate) fn borrow(ty: &Type) -> Option<Borrow<'_>> {
    match referent(ty)? {
        Type::Slice(slice) => Some(Borrow::Slice(&slice.elem)),
        other => (name(other)? == "str").then_some(Borrow::Text),
    }
}

/// The first `&` below the top of `ty`, as in `Vec<&str>` or `&[&str]`.
pub(crate) fn nested_reference(ty: &Type) -> Option<TokenTree> {
    let is_ampersand = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == '&');
    find_token(referent(ty).unwrap_or(ty), &is_ampersand)
}

/// The lifetime of `&'static T`.
pub(crate) fn static_lifetime(ty: &Type) -> Option<&Lifetime> {
    let Type::Reference(reference) = peel(ty) else { return None };
    reference.lifetime.as_ref().filter(|lifetime| lifetime.ident == "static")
}

/// The kind of JSON value that a std type is read from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Number,
    Text,
    List,
    Other,
}

pub(crate) fn kind(ty: &Type) -> Option<Kind> {
    if let Some(inner) = inside(ty, "Option").or(inside(ty, "Patch")).or(referent(ty)) {
        return kind(inner);
    }
    if matches!(peel(ty), Type::Slice(_) | Type::Array(_)) {
        return Some(Kind::List);
    }
    Some(match name(ty)?.as_str() {
        "u8" | "u16" | "u32" | "u64" | "u128" | "usize" | "i8" | "i16" | "i32" | "i64" | "i128" | "isize"
        | "f32" | "f64" => Kind::Number,
        "String" | "str" | "char" | "PathBuf" => Kind::Text,
        "Vec" | "VecDeque" | "BTreeSet" | "HashSet" => Kind::List,
        "bool" | "HashMap" | "BTreeMap" => Kind::Other,
        _ => return None,
    })
}

/// The first token of `ty` that `test` accepts.
pub(crate) fn find_token(ty: &impl ToTokens, test: &impl Fn(&TokenTree) -> bool) -> Option<TokenTree> {
    ty.to_token_stream().into_iter().find_map(|token| match token {
        TokenTree::Group(group) => find_token(&group.stream(), test),
        other => test(&other).then_some(other),
    })
}

/// `ty` with its named lifetimes left to inference, for use outside the function that declares them.
pub(crate) fn without_lifetimes(ty: &impl ToTokens) -> TokenStream {
    let mut follows_quote = false;
    let tokens = ty.to_token_stream().into_iter().map(|token| {
        let is_lifetime = std::mem::replace(
            &mut follows_quote,
            matches!(&token, TokenTree::Punct(quote) if quote.as_char() == '\''),
        );
        match token {
            TokenTree::Ident(name) if is_lifetime && name != "static" => Ident::new("_", name.span()).into(),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), without_lifetimes(&group.stream()));
                inner.set_span(group.span());
                inner.into()
            }
            other => other,
        }
    });
    tokens.collect()
}
