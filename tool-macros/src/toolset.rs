//! `#[toolset]`: the tools of an `impl` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl, Meta, parse_quote};

use crate::errors::Errors;
use crate::parse::{ListedPart, Options, Place, Tool, ToolsetOptions};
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
    // A method that a macro writes reports itself, with better advice.
    let has_macro = block.items.iter().any(|item| matches!(item, ImplItem::Macro(_)));
    if specs.is_empty() && options.parts.is_none() && !has_macro {
        errors.at(&block.self_ty, "this toolset has no tools; mark a method `#[agent_tool]`");
    }
    if let (Some(_), Some(parts)) = (&options.part, &options.parts) {
        errors.at(&parts.key, "a part cannot have parts; list them all on the block that has no `part`");
    }

    let (implementation, errors) = (implementation(&block, &options, &specs), errors.into_tokens());
    quote!(#block #errors #reports #implementation)
}

/// A part keeps its tools in a constant of the type, which any module can reach. The main block gathers those.
fn implementation(block: &ItemImpl, options: &ToolsetOptions, specs: &[TokenStream]) -> TokenStream {
    let (root, ty) = (expand::root(options.crate_path.as_ref()), &block.self_ty);
    let private = quote!(#root::__private);
    let specs = expand::with_imports(&root, quote!(&[#(#specs),*]));
    let mut generics = block.generics.clone();
    // With the bound assumed, a type that breaks it gives one error, where it is used, and none per method.
    // `for<..>` lets a type without generics have such a bound.
    generics.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: #private::Shareable));
    let (parameters, _, bounds) = generics.split_for_impl();

    if let Some(part) = &options.part {
        let (constant, id) = (part_constant(&part.value), part_id(&part.value));
        let this = quote_spanned!(part.value.span()=> Self);
        return quote! {
            impl #parameters #ty #bounds {
                #[allow(non_upper_case_globals)]
                pub(crate) const #constant: #private::Specs = #private::listed::<#this, #id>(#specs);
            }
        };
    }
    let parts = options.parts.as_ref().map_or(&[][..], |parts| &parts.value);
    let constants = parts.iter().map(|ListedPart { conditions, name }| {
        let constant = part_constant(name);
        quote!(#(#conditions)* Self::#constant)
    });
    let listings = parts.iter().map(|ListedPart { conditions, name }| {
        let id = part_id(name);
        quote! {
            #(#conditions)*
            #[diagnostic::do_not_recommend]
            impl #parameters #private::ListsPart<#id> for #ty #bounds {}
        }
    });
    quote! {
        impl #parameters #private::ToolsetBlockWithoutPartOption for #ty #bounds {
            const BLOCKS: &'static [#private::Specs] = &[#specs, #(#constants),*];
        }
        #(#listings)*
    }
}

fn part_constant(name: &Ident) -> Ident {
    format_ident!("toolset_part_{}", name, span = name.span())
}

/// A number for `name`, since a trait cannot take a string as its parameter.
fn part_id(name: &Ident) -> u64 {
    name.unraw().to_string().bytes().fold(0, |id, byte| id.wrapping_mul(257).wrapping_add(byte.into()))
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
