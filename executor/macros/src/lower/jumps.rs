//! Leaving a block, with the locals that the next one needs.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::emit::{self, hidden, machine, near, nth};
use crate::flow::{BlockId, VarId};
use crate::layout;

use super::variables::Kind;
use super::{Destination, Lowering, Then};

impl Lowering<'_> {
    /// Code that evaluates `value`, whose uses have been noted, and hands it on.
    pub(super) fn hand_on(&mut self, value: TokenStream, then: Then, span: Span) -> TokenStream {
        let (span, result) = (near(span), hidden("__result"));
        match then {
            Then::Return => {
                let is_reached = self.flow.is_reached(self.body().block);
                self.body_mut().returns |= is_reached;
                quote_spanned!(span=> { return ::core::task::Poll::Ready(#value); })
            }
            Then::Diverge => quote_spanned! {span=> {
                let #result: ::core::convert::Infallible = #value;
                match #result {}
            }},
            Then::Jump(to, None) => {
                let jump = self.jump(to);
                quote_spanned!(span=> { let () = #value; #jump })
            }
            Then::Jump(to, Some(var)) => {
                self.flow.add_declaration(self.body().block, var);
                let (jump, name) = (self.jump(to), &self.variables[var].ident);
                quote_spanned!(span=> { let #name = #value; #jump })
            }
        }
    }

    /// Code that runs the cleanups of the blocks that it leaves, and goes to a join.
    pub(super) fn jump(&mut self, to: Destination) -> TokenStream {
        let is_backwards = self.body().blocks.iter().any(|block| block.id == to.block);
        self.jump_by(to, if is_backwards { layout::repeat_loop } else { layout::go_on })
    }

    pub(super) fn jump_by(
        &mut self,
        to: Destination,
        go: fn(BlockId, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (kept, probes) = self.leave_for(to);
        let values = kept.iter().map(|&var| {
            let name = &self.variables[var].ident;
            let (span, machine) = (near(name.span()), machine(name.span()));
            match self.variables[var].kind {
                // A borrow could not get past the jump, and this check says so in plain words.
                Kind::Local => quote_spanned!(span=> #machine::keep(#name).value),
                _ => quote!(#name),
            }
        });
        let (machine, lent_type) = (machine(Span::call_site()), emit::lent_type(self.function));
        let (go, lent) = (go(to.block, quote!((#(#values,)*))), hidden("__lent"));
        let ended = self.body().in_force[to.in_force..].iter().rev();
        let ended = ended.map(|&index| nth(hidden("__cleanups"), index));
        quote!({
            #(#machine::run_cleanup(#lent_type, &mut #ended, &mut #lent);)*
            #go
            #probes
        })
    }

    /// Notes a jump. Returns the locals to take along, and code that refuses any guard among those
    /// that are left behind. That code must be unreachable, since they may have been moved.
    pub(super) fn leave_for(&mut self, to: Destination) -> (Vec<VarId>, TokenStream) {
        let from = self.body().block;
        self.flow.add_jump(from, to.block);
        let kept = self.kept_for(to.block);
        if !self.flow.is_reached(from) {
            return (kept, TokenStream::new());
        }
        kept.iter().for_each(|&var| self.check_kept(var));

        let here = self.kept_for(from);
        let mut left = self.scope[..to.scope].to_vec();
        left.retain(|&var| {
            let variable = &self.variables[var];
            let is_here = here.contains(&var) || self.flow.declares(from, var);
            is_here
                && !kept.contains(&var)
                && variable.kind == Kind::Local
                && !variable.is_given_away
        });
        (kept, left.into_iter().filter_map(|var| self.probe(var)).collect())
    }

    fn check_kept(&mut self, var: VarId) {
        let word = self.variables[var].word.clone();
        if self.variables[var].is_unset {
            let text = format!("`{word}` is kept across an `.await`, so it needs a value here");
            self.blame(var, text);
        }
        if let Some(inner) = self.find(&word).filter(|&found| found != var) {
            let text = format!(
                "this `{word}` hides another that is needed after an `.await`, and a save could \
                 not tell them apart; rename it"
            );
            self.blame(inner, text);
        }
    }

    fn probe(&mut self, var: VarId) -> Option<TokenStream> {
        let (word, name) = (self.variables[var].word.clone(), self.variables[var].ident.clone());
        if word.starts_with('_') {
            let text = format!(
                "`{word}` looks like a guard, but a routine keeps only what it uses later; \
                 write `_` to drop it now, or use `#[cleanup]` to undo something later"
            );
            self.blame(var, text);
        }
        let machine = machine(name.span());
        (self.find(&word) == Some(var)).then(|| {
            quote_spanned! {near(name.span())=> {
                #[allow(unused_imports)]
                use #machine::{
                    ProbeContainer as _, ProbeGuard as _, ProbePlain as _, ProbeWrappedGuard as _,
                };
                #machine::harmless((&&&#machine::probe(&#name)).destructor());
            };}
        })
    }

    /// Reports at most one error for each variable.
    pub(super) fn blame(&mut self, var: VarId, text: String) {
        if self.blamed.insert(var) {
            self.refuse(self.variables[var].ident.span(), text);
        }
    }
}
