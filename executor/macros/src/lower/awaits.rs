//! An await: the code that suspends at it, and the code that resumes from it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprCall, ExprMethodCall};

use crate::emit::{self, hidden, hidden_near, machine, near, nth, pairs, variant};
use crate::flow::BlockId;
use crate::layout;
use crate::syntax::{callee, place_root, plain_name};

use super::operands::temporary_name;
use super::variables::Kind;
use super::{Entry, Lowering, Suspension};

impl Lowering<'_> {
    /// Ends the current block with an await, enters the one after it, and returns its value.
    pub(super) fn lower_await(&mut self, mut operand: Expr, span: Span) -> Expr {
        let (operand_span, saved_as) = (operand.span(), temporary_name(&operand));
        self.hoist(&mut operand);
        let keys = self.await_keys(&operand);
        self.awaited(&mut operand);

        let (machine, here) = (machine(operand_span), near(operand_span));
        let (lending, to) = (std::mem::take(&mut self.body_mut().lending), self.destination());
        let mut borrowed = quote!(#machine::type_of::<()>());
        for &var in lending.iter().rev() {
            let local = self.mention(var, self.variables[var].ident.span());
            self.flow.add_use(to.block, var);
            borrowed = quote!(#machine::borrow(&#local, #borrowed));
        }
        let (kept, probes) = self.leave_for(to);
        let locals = pairs(kept.iter().map(|&var| {
            let name = &self.variables[var].ident;
            self.keep(var, quote!(#name))
        }));
        let [state, cx, wait, lent_locals] =
            ["__state", "__cx", "__wait", "__lent_locals"].map(hidden);
        let (block, go) = (variant(to.block), layout::go_on(to.block, quote!()));
        let begin = quote_spanned!(here=> #machine::begin(#operand, #cx));
        self.write(quote!({
            let #lent_locals = #borrowed;
            let #wait = #begin;
            *#state = __State::#block(#machine::Awaiting {
                locals: #locals, wait: #wait.0, borrowed: #lent_locals,
            });
            if #wait.1 {
                return ::core::task::Poll::Pending;
            }
            #go
            #probes
        }));

        let value = self.new_temporary(saved_as, span);
        let in_force = self.body().in_force.clone();
        let suspension = Suspension { keys, span, operand: operand_span, value, lending, in_force };
        self.enter(to.block, Entry::Resume(suspension));
        self.declare(value);
        self.name_of(value)
    }

    /// An await without a name is known only to saves of the very same code, since no rule could
    /// tell where else it has moved to.
    fn await_keys(&mut self, operand: &Expr) -> Vec<String> {
        self.await_count += 1;
        let own = format!("{}#{}@{}", callee(operand), self.await_count, self.function.fingerprint);
        let mut keys = Vec::new();
        for key in self.body_mut().await_name.take().map_or(Vec::new(), |name| name.0) {
            let text = key.value();
            if !self.keys.insert(text.clone()) {
                self.refuse(key.span(), format!("another await is called `{text}`; rename one"));
            }
            keys.push(text);
        }
        keys.push(own);
        keys
    }

    /// Reads an awaited expression, in which `async` blocks and waits that borrow become bodies.
    fn awaited(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Async(block) => *expr = Expr::Verbatim(self.async_block(block.clone())),
            Expr::Call(call) if matches!(call.args.last(), Some(Expr::Closure(_))) => {
                *expr = Expr::Verbatim(self.repeated_call(expr.clone()));
            }
            Expr::MethodCall(call) if self.borrows_its_receiver(call) => {
                *expr = Expr::Verbatim(self.repeated_call(expr.clone()));
            }
            Expr::Call(call) => {
                self.refuse_recursion(call);
                self.visit_expr_mut(&mut call.func);
                call.args.iter().for_each(|argument| self.give_away(argument));
                call.args.iter_mut().for_each(|argument| self.awaited(argument));
            }
            Expr::Tuple(it) => it.elems.iter_mut().for_each(|part| self.awaited(part)),
            Expr::Array(it) => it.elems.iter_mut().for_each(|part| self.awaited(part)),
            Expr::Paren(it) => self.awaited(&mut it.expr),
            Expr::Group(it) => self.awaited(&mut it.expr),
            _ => self.visit_expr_mut(expr),
        }
    }

    /// Whether it has the form of `timer.tick()` or `events.recv(control)`. Rust resolves the method,
    /// and one that is no such wait fails to compile.
    fn borrows_its_receiver(&self, call: &ExprMethodCall) -> bool {
        let is_lent = |argument: &Expr| {
            let var = plain_name(argument).and_then(|name| self.find_ident(name));
            var.is_some_and(|var| matches!(self.variables[var].kind, Kind::Lent(_)))
        };
        (call.method == "tick" || call.method == "recv")
            && place_root(&call.receiver).is_some()
            && call.args.iter().all(is_lent)
    }

    fn refuse_recursion(&mut self, call: &ExprCall) {
        let Expr::Path(path) = &*call.func else { return };
        let signature = &self.function.signature;
        let is_itself = match &Vec::from_iter(path.path.segments.iter().map(|it| &it.ident))[..] {
            [name] => **name == signature.ident && signature.receiver().is_none(),
            [owner, name] => *owner == "Self" && **name == signature.ident,
            _ => false,
        };
        if is_itself {
            let text = "a routine cannot await itself, since its state would hold itself; \
                        loop, or `start` it and await the handle";
            self.refuse(path.span(), text);
        }
    }

    /// Code that resumes what is awaited where it lies, and returns unless that is over.
    pub(super) fn resume(&self, block: BlockId, suspension: &Suspension) -> TokenStream {
        let [state, point, lent, cx] = ["__state", "__point", "__lent", "__cx"]
            .map(|name| hidden_near(name, suspension.operand));
        let kept = self.kept_for(block);
        let borrowed = pairs(suspension.lending.iter().map(|&var| {
            let place = match kept.iter().position(|&kept| kept == var) {
                Some(index) => {
                    let local = nth(quote!(#point.locals), index);
                    Some(quote!(#local.value))
                }
                None => self.borrowed_place(var),
            };
            quote!(&mut #place)
        }));
        let (machine, lent_type) = (machine(suspension.operand), emit::lent_type(self.function));
        let poll = quote_spanned! {near(suspension.operand)=>
            #machine::resume(
                (#lent_type, #point.borrowed), &mut #point.wait.value, &mut #lent, #borrowed, #cx,
            )
        };
        let (block, value) = (variant(block), &self.variables[suspension.value].ident);
        quote! {
            let __State::#block(#point) = &mut *#state else { #machine::vacant() };
            let ::core::task::Poll::Ready(mut #value) = #poll else {
                return ::core::task::Poll::Pending;
            };
        }
    }
}
