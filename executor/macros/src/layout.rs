//! Putting the blocks of a body together, so that a jump between them is a plain jump.
//!
//! A loop around a `match` would do, but LLVM cannot see through it, and each jump would go through
//! a table. So each block follows a labelled block that holds all the code before it, and a jump
//! forwards is a `break`. A loop of the source stays a loop, which a resume enters past its head.
//!
//! ```text
//! 'after: {
//!     let mut entry = 'head: {
//!         'start: { match state { Start => break 'start, AtWait => break 'head None } }
//!         ...; break 'head Some(locals)
//!     };
//!     'again: loop {
//!         'at_wait: { let Some(locals) = entry else { break 'at_wait }; ...; break 'at_wait }
//!         ...; entry = Some(locals); continue 'again
//!     }
//! }
//! ```

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Lifetime;

use crate::emit::{hidden, machine, variant};
use crate::flow::BlockId;

/// A block, in the order of the source. Its code always ends in a jump or a `return`.
pub(crate) struct Piece {
    pub(crate) id: BlockId,
    pub(crate) shape: Shape,
    pub(crate) code: TokenStream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A resume can begin here. The locals are in the state.
    State,
    /// Branches meet here. The locals come as the tuple `__point`.
    Join,
    /// As a join, and the head of a loop that has this many of the following pieces inside it.
    Loop(usize),
}

fn label(prefix: &str, block: BlockId) -> Lifetime {
    Lifetime::new(&format!("'__{prefix}{block}"), Span::mixed_site())
}

fn entry(block: BlockId) -> syn::Ident {
    hidden(&format!("__entry{block}"))
}

/// Goes to a later block, which is not the head of a loop. A state takes no `locals`.
pub(crate) fn go_on(to: BlockId, locals: TokenStream) -> TokenStream {
    let to = label("to", to);
    quote!(break #to #locals;)
}

pub(crate) fn enter_loop(head: BlockId, locals: TokenStream) -> TokenStream {
    go_on(head, quote!(::core::option::Option::Some(#locals)))
}

pub(crate) fn repeat_loop(head: BlockId, locals: TokenStream) -> TokenStream {
    let (entry, again) = (entry(head), label("again", head));
    quote!(#entry = ::core::option::Option::Some(#locals); continue #again;)
}

/// Code that goes on from the state that the body is in.
pub(crate) fn arrange(pieces: &[Piece]) -> TokenStream {
    append(dispatch(pieces), pieces)
}

/// Splits pieces into those that are not inside a loop, each with those inside it.
fn outermost(mut pieces: &[Piece]) -> impl Iterator<Item = (&Piece, &[Piece])> {
    std::iter::from_fn(move || {
        let first = pieces.split_off_first()?;
        let count = if let Shape::Loop(count) = first.shape { count } else { 0 };
        Some((first, pieces.split_off(..count)?))
    })
}

fn dispatch(pieces: &[Piece]) -> TokenStream {
    let arms = outermost(pieces).filter_map(|(piece, inside)| {
        let states = [piece].into_iter().chain(inside).filter(|it| it.shape == Shape::State);
        let states = Vec::from_iter(states.map(|it| variant(it.id)));
        let no_locals = (piece.shape != Shape::State).then(|| quote!(::core::option::Option::None));
        let jump = go_on(piece.id, quote!(#no_locals));
        (!states.is_empty()).then(|| quote!(#(__State::#states(_))|* => { #jump }))
    });
    let (state, machine) = (hidden("__state"), machine(Span::call_site()));
    quote!(match #state { #(#arms)* _ => #machine::vacant() })
}

fn append(before: TokenStream, pieces: &[Piece]) -> TokenStream {
    outermost(pieces).fold(before, |before, (Piece { id, shape, code }, inside)| {
        let (to, point) = (label("to", *id), hidden("__point"));
        match shape {
            Shape::State => quote!(#to: { #before }; #code),
            Shape::Join => quote!(let #point = #to: { #before }; #code),
            Shape::Loop(_) => {
                let (entry, again, resume) = (entry(*id), label("again", *id), dispatch(inside));
                let head = quote! {
                    let ::core::option::Option::Some(#point) = #entry else { #resume };
                    #code
                };
                let turn = append(head, inside);
                quote!(let mut #entry = #to: { #before }; #again: loop { #turn })
            }
        }
    })
}
