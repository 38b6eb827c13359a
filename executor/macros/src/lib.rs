//! The attribute `#[framebeat::routine]`. Use it through `framebeat`, with the feature `routines`.
//!
//! It is a small compiler from an `async fn` to a state machine whose types rustc infers:
//!
//! | Module | Job |
//! |---|---|
//! | `parse` | reads the signature and the attributes |
//! | `lower` | cuts the body into blocks at its awaits, and leaves all other code as it is |
//! | `flow` | works out which locals each block needs |
//! | `layout` | joins the blocks into the code of one closure |
//! | `emit` | writes the enum of states, and the function around it |
//!
//! The body is lowered twice: first to learn the flow, and then to write each jump with the locals
//! that its target needs.

mod emit;
mod fingerprint;
mod flow;
mod layout;
mod lower;
mod parse;
mod syntax;

use proc_macro::TokenStream;
use quote::quote;

/// Turns an `async fn` into a function that returns a routine: a value that holds where the code is
/// and the locals that it still needs, and that clones and serialises.
///
/// Reference parameters, `&self` and `&mut self` included, are *lent* at each resume, so calls
/// leave them out. The other parameters are the routine's first state.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[routine(name = "boss")]` | the function | what saves call it, if not the function's name |
/// | `#[cleanup]`, `#[cleanup("shield")]` | a block | runs when the enclosing block ends, in whatever way |
/// | `#[at("windup")]` | a statement with one await | names it, so that saves outlive edits |
/// | `#[at("windup", was = "old")]` | the same | also takes saves from the await `old`; `was` may repeat |
/// | `#[saved(default = 3)]`, `#[saved(default)]` | a `let` or a parameter | its value in saves that lack it |
/// | `#[saved(was = "hp")]` | the same | its former name |
/// | `#[saved(was = "hp", convert = f)]` | the same | the same, with a function from its former type |
///
/// The module `framebeat::routine` has the waits, the places where routines live, and examples.
#[proc_macro_attribute]
pub fn routine(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(
    arguments: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> syn::Result<proc_macro2::TokenStream> {
    let function = parse::Function::parse(arguments, item)?;
    let body = lower::lower(&function, &function.body).unwrap_or_else(|error| {
        // A stand-in keeps each caller from having an error of its own.
        let stand_in = lower::lower(&function, &syn::parse_quote!({ ::core::unreachable!() }));
        let (error, stand_in) = (error.into_compile_error(), stand_in.unwrap_or_default());
        quote!(#error #stand_in)
    });
    Ok(emit::function(&function, body))
}
