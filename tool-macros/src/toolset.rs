//! `#[toolset]`: the tools of an `impl` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl, Meta, parse_quote};

use crate::errors::Errors;
use crate::parse::{Options, Place, Tool, ToolsetOptions};
use crate::{check, expand};

/// What a method's `#[agent_tool]` is left with. The attribute stays so that the user's import is used.
pub(crate) const HANDLED: &str = "__in_toolset";

pub(crate) fn expand(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let mut block: ItemImpl = match syn::parse2(item.clone()) {
        Ok(block) => block,
        Err(error) => {
            let error =
                syn::Error::new(error.span(), format!("`#[toolset]` goes on an `impl` block: {error}"));
            return [item, error.into_compile_error()].into_iter().collect();
        }
    };
    let mut errors = Errors::default();
    let mut options = ToolsetOptions::default();
    options.read(tokens, &mut errors);

    let mut reports = TokenStream::new();
    let specs: Vec<TokenStream> = block
        .items
        .iter_mut()
        .filter_map(|item| if let ImplItem::Fn(method) = item { spec(method, &mut reports) } else { None })
        .collect();
    if specs.is_empty() {
        errors.at(&block.self_ty, "this toolset has no tools; mark a method `#[agent_tool]`");
    }

    let (root, ty, errors) =
        (expand::root(options.crate_path.as_ref()), &block.self_ty, errors.into_tokens());
    let specs = expand::with_imports(&root, quote!(&[#(#specs),*]));
    let mut generics = block.generics.clone();
    // With the bound assumed, a type that breaks it gives one error, where it is used, and none per method.
    // `for<..>` lets a type without generics have such a bound.
    generics.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: #root::__private::Shareable));
    let (parameters, _, bounds) = generics.split_for_impl();
    quote! {
        #block
        #errors
        #reports
        impl #parameters #root::Toolset for #ty #bounds {
            const SPECS: &'static [&'static #root::__private::Spec] = #specs;
        }
    }
}

/// The entry for `method`, if it is a tool.
fn spec(method: &mut ImplItemFn, reports: &mut TokenStream) -> Option<TokenStream> {
    let is_marker = |attribute: &&mut Attribute| {
        attribute.path().segments.last().is_some_and(|last| last.ident == "agent_tool")
    };
    let marker = method.attrs.iter_mut().find(is_marker)?;
    let options = if let Meta::List(list) = &marker.meta { list.tokens.clone() } else { TokenStream::new() };
    let (path, handled) = (marker.path().clone(), Ident::new(HANDLED, Span::call_site()));
    marker.meta = parse_quote!(#path(#handled));

    let mut errors = Errors::default();
    let tool = Tool::new(options, &method.attrs, method.vis.clone(), method.sig.clone(), &mut errors);
    check::tool(&tool, Place::Toolset, &mut errors);
    let conditions = &tool.conditions;
    let spec = if errors.is_empty() {
        expand::spec(&tool, Place::Toolset)
    } else {
        let errors = errors.into_tokens();
        reports.extend(quote!(#(#conditions)* const _: () = { #errors };));
        quote!(&__tc::Spec::BROKEN)
    };
    Some(quote!(#(#conditions)* #spec))
}
