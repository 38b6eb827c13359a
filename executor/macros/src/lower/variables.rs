//! Variables: declaring them, finding them by name, and keeping them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Pat, ext::IdentExt, parse_quote};

use crate::emit::{self, LocalInfo, hidden, machine, near, nth};
use crate::flow::{BlockId, VarId};
use crate::parse::Migration;
use crate::syntax::bindings;

use super::{Capture, Lowering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A reference parameter, with its index among those.
    Lent(usize),
    Local,
    /// One that the macro has made, to hold a value across an await.
    Temporary,
}

pub(super) struct Variable {
    /// What the source calls it, and what the new code does. They differ for `self`.
    pub(super) word: String,
    pub(super) ident: Ident,
    pub(super) saved_as: String,
    pub(super) kind: Kind,
    pub(super) is_mutable: bool,
    /// The index of the body that declares it.
    pub(super) depth: usize,
    pub(super) migration: Option<Migration>,
    /// It was declared without a value, and has not been mentioned since.
    pub(super) is_unset: bool,
    /// It has been passed by value, so it is probably gone.
    pub(super) is_given_away: bool,
}

impl Lowering<'_> {
    /// Makes a variable that is not in scope yet.
    pub(super) fn new_variable(&mut self, name: &Ident, kind: Kind, is_mutable: bool) -> VarId {
        let word = name.unraw().to_string();
        self.variables.push(Variable {
            ident: if word == "self" { Ident::new("__self", name.span()) } else { name.clone() },
            saved_as: word.clone(),
            word,
            kind,
            is_mutable,
            depth: self.bodies.len() - 1,
            migration: None,
            is_unset: false,
            is_given_away: false,
        });
        self.variables.len() - 1
    }

    /// `saved_as` says what it holds, so that no edit can make a save's value mean something else.
    pub(super) fn new_temporary(&mut self, saved_as: String, span: Span) -> VarId {
        let name = format_ident!("__value{}", self.variables.len(), span = near(span));
        let var = self.new_variable(&name, Kind::Temporary, true);
        self.variables[var].saved_as = saved_as;
        var
    }

    /// Brings a variable into scope, in the current block.
    pub(super) fn declare(&mut self, var: VarId) {
        self.flow.add_declaration(self.body().block, var);
        self.scope.push(var);
    }

    pub(super) fn bind(&mut self, pattern: &Pat) -> Vec<VarId> {
        let declare = |(name, is_mutable)| {
            let var = self.new_variable(&name, Kind::Local, is_mutable);
            self.declare(var);
            var
        };
        bindings(pattern).into_iter().map(declare).collect()
    }

    pub(super) fn find(&self, word: &str) -> Option<VarId> {
        self.scope.iter().rev().copied().find(|&var| self.variables[var].word == word)
    }

    pub(super) fn find_ident(&self, name: &Ident) -> Option<VarId> {
        self.find(&name.unraw().to_string())
    }

    /// An expression for a variable, that is yet to be read for its uses.
    pub(super) fn name_of(&self, var: VarId) -> Expr {
        let name = &self.variables[var].ident;
        parse_quote!(#name)
    }

    /// Whether the current body has the variable itself, and not a reference to it.
    pub(super) fn owns(&self, var: VarId) -> bool {
        let variable = &self.variables[var];
        !matches!(variable.kind, Kind::Lent(_))
            && (variable.depth + 1 == self.bodies.len() || self.body().capture == Capture::Move)
    }

    /// Notes a use in the current block, and returns what to write for it at `span`.
    pub(super) fn mention(&mut self, var: VarId, span: Span) -> TokenStream {
        self.flow.add_use(self.body().block, var);
        self.variables[var].is_unset = false;
        let mut name = self.variables[var].ident.clone();
        name.set_span(name.span().located_at(span));
        if self.owns(var) || matches!(self.variables[var].kind, Kind::Lent(_)) {
            return quote!(#name);
        }
        if let [.., outer, inner] = &mut self.bodies[..]
            && inner.capture == Capture::Borrow
            && !outer.lending.contains(&var)
        {
            outer.lending.push(var);
        }
        quote_spanned!(span=> (*#name))
    }

    /// The locals that the current body must have at the start of a block.
    pub(super) fn kept_for(&self, block: BlockId) -> Vec<VarId> {
        self.live.needed_by(block).filter(|&var| self.owns(var)).collect()
    }

    /// The place of a variable that the current body borrows.
    pub(super) fn borrowed_place(&self, var: VarId) -> Option<TokenStream> {
        let outer = &self.bodies[self.bodies.len().checked_sub(2)?];
        let index = outer.lending.iter().position(|&lent| lent == var)?;
        let reference = nth(hidden("__borrowed"), index);
        (self.body().capture == Capture::Borrow).then(|| quote!(*#reference))
    }

    /// Declares the references that a block uses: lent parameters, and borrowed locals.
    pub(super) fn references_for(&self, block: BlockId) -> TokenStream {
        let declare = |var: VarId| {
            let place = match self.variables[var].kind {
                Kind::Lent(index) => {
                    let reference = nth(hidden("__lent"), index);
                    quote!(*#reference)
                }
                _ if self.owns(var) => return None,
                _ => self.borrowed_place(var)?,
            };
            Some(self.reference_to(var, place))
        };
        self.flow.uses(block).filter_map(declare).collect()
    }

    pub(super) fn reference_to(&self, var: VarId, place: TokenStream) -> TokenStream {
        let Variable { ident, is_mutable, .. } = &self.variables[var];
        let mutability = is_mutable.then(|| quote!(mut));
        quote!(#[allow(unused_variables)] let #ident = &#mutability #place;)
    }

    /// Declares a variable again, in a later block.
    pub(super) fn redeclare(&self, var: VarId, value: TokenStream) -> TokenStream {
        let Variable { ident, is_mutable, .. } = &self.variables[var];
        let mutability = is_mutable.then(|| quote!(mut));
        quote!(#[allow(unused_variables, unused_assignments)] let #mutability #ident = #value;)
    }

    /// Wraps `value`, which is that of `var`, to be kept in a state.
    pub(super) fn keep(&self, var: VarId, value: TokenStream) -> TokenStream {
        let Variable { ident, migration, .. } = &self.variables[var];
        let (span, machine) = (near(ident.span()), machine(ident.span()));
        let Some(Migration { default, convert, .. }) = migration else {
            return quote_spanned!(span=> #machine::keep(#value));
        };
        let default = default.as_ref().map_or(quote!(None), |default| quote!(Some(#default)));
        let convert = convert.as_ref().map_or(quote!(::core::convert::identity), |it| quote!(#it));
        let made = quote_spanned! {span=>
            #machine::keep_migrated(__Site, #value, || ::core::option::Option::#default, #convert)
        };
        emit::captures_nothing(made, &[0, 1], span)
    }

    pub(super) fn describe(&self, kept: &[VarId]) -> Vec<LocalInfo> {
        let describe = |(index, &var): (usize, &VarId)| {
            let Variable { saved_as, migration, .. } = &self.variables[var];
            // Two loops, one inside the other, may both be `for _`.
            let alike =
                kept[..index].iter().filter(|&&it| self.variables[it].saved_as == *saved_as);
            LocalInfo {
                name: format!("{saved_as}{}", "'".repeat(alike.count())),
                was: migration.as_ref().and_then(|it| Some(it.was.as_ref()?.value())),
                has_default: migration.as_ref().is_some_and(|it| it.default.is_some()),
            }
        };
        kept.iter().enumerate().map(describe).collect()
    }
}
