//! The fixed parts of what the macro writes.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{GenericParam, Type, parse_quote};

use crate::parse::Function;

/// A name that the user's code cannot see.
pub(crate) fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The same name as [`hidden`] gives, for code whose errors should show at `span`.
pub(crate) fn hidden_near(name: &str, span: Span) -> Ident {
    Ident::new(name, near(span))
}

/// A span that errors show at the user's code, and that lints know to be the macro's.
pub(crate) fn near(span: Span) -> Span {
    span.resolved_at(Span::mixed_site())
}

/// The path of the runtime's support for the macro.
pub(crate) fn machine(span: Span) -> TokenStream {
    quote_spanned!(near(span)=> ::framebeat::routine::machine)
}

/// Nests items as `(a, (b, ()))`.
pub(crate) fn pairs(items: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    Vec::from_iter(items).iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// The place of one item in a list of [`pairs`].
pub(crate) fn nth(list: impl ToTokens, index: usize) -> TokenStream {
    let steps = std::iter::repeat_n(1, index).chain([0]).map(Literal::usize_unsuffixed);
    quote!(#list #(.#steps)*)
}

/// The variant for a block in the enum of states.
pub(crate) fn variant(block: usize) -> Ident {
    format_ident!("__B{block}")
}

/// A value that stands for the list of what the routine is lent.
pub(crate) fn lent_type(function: &Function) -> TokenStream {
    let machine = machine(Span::call_site());
    let list = pairs(function.lent.iter().map(|lent| {
        let (marker, target) =
            (if lent.is_mutable { quote!(Mut) } else { quote!(Ref) }, &lent.target);
        quote!(#machine::#marker<#target>)
    }));
    quote!(#machine::type_of::<#list>())
}

/// The function that takes the routine's first state, and returns `body`.
pub(crate) fn function(function: &Function, body: TokenStream) -> TokenStream {
    let Function { attrs, vis, signature, output, .. } = function;
    let (name, mut generics) = (&signature.ident, signature.generics.clone());
    let mut arguments = Vec::new();
    for parameter in &signature.generics.params {
        match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                generics.make_where_clause().predicates.push(parse_quote!(#ident: 'static));
                arguments.push(quote!(#ident));
            }
            GenericParam::Const(syn::ConstParam { ident, ty: Type::Path(ty), .. })
                if ty.path.is_ident("usize") =>
            {
                arguments.push(quote!([(); #ident]));
            }
            _ => {}
        }
    }
    let lent = function.lent.iter().map(|lent| {
        let (mutability, target) = (lent.is_mutable.then(|| quote!(mut)), &lent.target);
        quote!(&#mutability #target)
    });
    let lent = quote!(fn(#(#lent),*));
    let kept = function.kept.iter().map(|parameter| &parameter.declaration);
    let (machine, where_clause) = (machine(Span::call_site()), &generics.where_clause);
    quote! {
        #(#attrs)*
        #[allow(unused_mut, unused_parens, unused_braces, unused_labels, unreachable_code)]
        #[allow(clippy::diverging_sub_expression, clippy::multiple_bound_locations)]
        #[allow(clippy::never_loop)]
        #vis fn #name #generics(#(#kept),*)
            -> impl ::framebeat::routine::Routine<Lent = #lent, Output = #output>
        #where_clause
        {
            #machine::function::<#lent, (#(#arguments,)*), _>({ #body })
        }
    }
}

/// What a save needs to know of one local.
pub(crate) struct LocalInfo {
    pub(crate) name: String,
    pub(crate) was: Option<String>,
    pub(crate) has_default: bool,
}

/// What a save and a dump need to know of one await.
pub(crate) struct AwaitInfo {
    pub(crate) keys: Vec<String>,
    pub(crate) span: Span,
    pub(crate) locals: Vec<LocalInfo>,
    pub(crate) cleanups: Vec<usize>,
}

/// Declares `__Site`, which describes a body or a closure.
///
/// Its contract is kept by passing each closure that goes with it to [`captures_nothing`].
pub(crate) fn site(routine: &str, awaits: &[AwaitInfo], cleanups: &[String]) -> TokenStream {
    let machine = machine(Span::call_site());
    let awaits = awaits.iter().map(|AwaitInfo { keys, span, locals, cleanups }| {
        let line = quote_spanned!(*span=> ::core::line!());
        let locals = locals.iter().map(|LocalInfo { name, was, has_default }| {
            let was = was.as_ref().map_or(quote!(None), |was| quote!(Some(#was)));
            quote!(#machine::LocalInfo {
                name: #name, was: ::core::option::Option::#was, has_default: #has_default,
            })
        });
        quote!(#machine::AwaitInfo {
            label: ::core::concat!(#routine, " at ", ::core::file!(), ":", #line),
            keys: &[#(#keys),*], line: #line, locals: &[#(#locals),*], cleanups: &[#(#cleanups),*],
        })
    });
    quote! {
        struct __Site;
        unsafe impl #machine::Site for __Site {
            const ROUTINE: &'static str = #routine;
            const FILE: &'static str = ::core::file!();
            const AWAITS: &'static [#machine::AwaitInfo] = &[#(#awaits),*];
            const CLEANUPS: &'static [&'static str] = &[#(#cleanups),*];
        }
    }
}

/// Gives the first of the tuple `made`. The rest are closures with these numbers of parameters,
/// which compile only if they capture nothing.
pub(crate) fn captures_nothing(made: TokenStream, arities: &[usize], span: Span) -> TokenStream {
    let value = hidden("__made");
    let proofs = arities.iter().enumerate().map(|(index, &arity)| {
        let (index, blanks) = (Literal::usize_unsuffixed(index + 1), vec![quote!(_); arity]);
        quote_spanned!(near(span)=> let _: fn(#(#blanks),*) -> _ = #value.#index;)
    });
    quote!({ let #value = #made; #(#proofs)* #value.0 })
}

/// Declares `__State`, with a variant for each of `states`.
///
/// Each payload is a type parameter, so rustc infers the types of all locals.
pub(crate) fn state_enum(states: &[Ident]) -> TokenStream {
    let (machine, index) = (machine(Span::call_site()), Vec::from_iter(0..states.len()));
    quote_spanned! {Span::mixed_site()=>
        enum __State<#(#states),*> { #(#states(#states),)* Vacant }

        impl<#(#states: ::core::clone::Clone),*> ::core::clone::Clone for __State<#(#states),*> {
            #[inline]
            fn clone(&self) -> Self {
                match self {
                    #(Self::#states(it) => Self::#states(::core::clone::Clone::clone(it)),)*
                    Self::Vacant => Self::Vacant,
                }
            }

            #[inline]
            fn clone_from(&mut self, source: &Self) {
                if ::core::mem::needs_drop::<Self>() {
                    match (&mut *self, source) {
                        #((Self::#states(to), Self::#states(from)) => return to.clone_from(from),)*
                        _ => {}
                    }
                }
                *self = ::core::clone::Clone::clone(source);
            }
        }

        impl<__L: #machine::Lent, #(#states: #machine::Point<__L>),*> #machine::State<__L>
            for __State<#(#states),*>
        {
            const VACANT: Self = Self::Vacant;

            fn view(&self) -> ::core::option::Option<(usize, &dyn #machine::View)> {
                ::core::option::Option::Some(match self {
                    #(Self::#states(it) => (#index, it),)*
                    Self::Vacant => return ::core::option::Option::None,
                })
            }

            #[inline]
            fn cancel(&mut self, lent: __L::Refs<'_>) {
                match self {
                    #(Self::#states(it) => it.cancel(lent),)*
                    Self::Vacant => {}
                }
            }

            fn read(
                at: usize,
                info: &#machine::AwaitInfo,
                from: &mut dyn #machine::Deserializer<'_>,
            ) -> ::core::result::Result<Self, #machine::Error> {
                match at {
                    #(#index => #states::read(info, from).map(Self::#states),)*
                    _ => #machine::vacant(),
                }
            }

            fn describe(
                at: usize,
                info: &#machine::AwaitInfo,
                outline: &mut #machine::Outline,
            ) -> #machine::Description {
                match at {
                    #(#index => #states::describe(info, outline),)*
                    _ => #machine::vacant(),
                }
            }
        }
    }
}
