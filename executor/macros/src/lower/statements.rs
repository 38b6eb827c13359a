//! The statements of a block that has an await or a cleanup.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Expr, Item, Local, Stmt};

use crate::emit::near;
use crate::parse::{AwaitName, CleanupName, Migration};
use crate::syntax::{Code, diverges, find_cfg, leading_attrs};

use super::control::is_control;
use super::{Entry, Lowering, Then};

impl Lowering<'_> {
    /// Lowers the outermost block of a body, whose items move out in front of all its code.
    pub(super) fn outermost_block(&mut self, mut block: Block) {
        // A macro's definition must stay where it is, and `block` refuses it if it has to move.
        let is_movable = |item: &Item| !matches!(item, Item::Macro(_));
        block.stmts.retain(|statement| match statement {
            Stmt::Item(item) if is_movable(item) => {
                self.body_mut().items.push(item.clone());
                false
            }
            _ => true,
        });
        self.block(block, Then::Return);
    }

    pub(super) fn block(&mut self, mut block: Block, then: Then) {
        let (scope, in_force) = (self.scope.len(), self.body().in_force.len());
        let span = block.brace_token.span.close();
        let cut = block.stmts.iter().rposition(Code::suspends).map_or(0, |last| last + 1);
        if cut > 0 {
            block.stmts.iter().for_each(|statement| self.refuse_item(statement));
        }
        let rest = block.stmts.split_off(cut);
        let mut statements = std::mem::replace(&mut block.stmts, rest);
        let tail = statements.pop_if(|last| {
            block.stmts.is_empty() && matches!(last, Stmt::Expr(it, None) if !is_cleanup(it))
        });
        statements.into_iter().for_each(|statement| self.statement(statement));

        if let Some(Stmt::Expr(mut tail, _)) = tail {
            let count = tail.await_count();
            if let Some(attrs) = leading_attrs(&mut tail) {
                self.take_await_name(attrs, count);
            }
            self.value(tail, then);
        } else {
            // What follows the last await stays one block, with its own scope and its own type.
            let then = if diverges(&block.stmts) { Then::Diverge } else { then };
            let span = block.stmts.last().map_or(span, Spanned::span);
            self.visit_block_mut(&mut block);
            let code = self.hand_on(block.into_token_stream(), then, span);
            self.write(code);
        }
        self.scope.truncate(scope);
        self.body_mut().in_force.truncate(in_force);
    }

    fn refuse_item(&mut self, statement: &Stmt) {
        let text = match statement {
            Stmt::Item(Item::Macro(_)) => {
                "a macro that is defined among awaits could use locals unseen; define it outside \
                 the routine"
            }
            Stmt::Item(_) => "move this item to the routine's outermost block, or out of it",
            _ => return,
        };
        self.refuse(statement.span(), text);
    }

    fn statement(&mut self, mut statement: Stmt) {
        let (suspends, count) = (statement.suspends(), statement.await_count());
        let attrs = match &mut statement {
            Stmt::Local(local) => Some(&mut local.attrs),
            Stmt::Expr(expr, _) => leading_attrs(expr),
            Stmt::Macro(call) => Some(&mut call.attrs),
            Stmt::Item(_) => None,
        };
        if let Some(attrs) = attrs {
            self.take_await_name(attrs, count);
        }
        match statement {
            Stmt::Local(local) if suspends => self.local(local),
            Stmt::Expr(Expr::Block(mut block), _) if block.attrs.iter().any(is_cleanup_attr) => {
                self.refuse_cfg(&block.attrs);
                let name = self.or_report(CleanupName::take(&mut block.attrs));
                self.cleanup(name.and_then(|name| name.0), block.block);
            }
            Stmt::Expr(expr, None) if is_control(&expr) => {
                let after = self.destination();
                self.control(expr, Then::Jump(after, None));
                self.enter(after.block, Entry::Join);
            }
            Stmt::Expr(mut expr, _) if suspends => {
                let (span, is_await) = (near(expr.span()), matches!(expr, Expr::Await(_)));
                self.evaluate(&mut expr);
                // The call makes a bare name into a statement that drops the value.
                let call = is_await.then(|| quote_spanned!(span=> ::core::convert::identity));
                self.write(quote_spanned!(span=> #call(#expr);));
            }
            mut plain => {
                self.visit_stmt_mut(&mut plain);
                self.write(plain);
            }
        }
    }

    fn local(&mut self, mut local: Local) {
        self.refuse_cfg(&local.attrs);
        let migration = self.or_report(Migration::take(&mut local.attrs));
        if let Some(init) = &mut local.init {
            self.evaluate(&mut init.expr);
            if let Some((_, otherwise)) = &mut init.diverge {
                let block = std::mem::replace(&mut **otherwise, Expr::PLACEHOLDER);
                **otherwise = Expr::Verbatim(self.branch(|it| it.value(block, Then::Diverge)));
            }
        }
        for var in self.bind(&local.pat) {
            self.variables[var].migration.clone_from(&migration);
        }
        let Local { attrs, let_token, pat, init, .. } = local;
        let init = init.expect("a `let` with no value awaits nothing");
        let (value, otherwise) =
            (init.expr, init.diverge.map(|(word, block)| quote!(#word #block)));
        // Parentheses keep a value that ends in a brace legal before `else`, and keep it a place.
        let value = if otherwise.is_some() { quote!((#value)) } else { quote!(#value) };
        self.write(quote!(#(#attrs)* #let_token #pat = #value #otherwise;));
    }

    fn take_await_name(&mut self, attrs: &mut Vec<Attribute>, await_count: usize) {
        let Some(name) = self.or_report(AwaitName::take(attrs)) else { return };
        if await_count == 1 {
            self.body_mut().await_name = Some(name);
        } else {
            self.refuse_await_name(name.0[0].span());
        }
    }

    pub(super) fn refuse_await_name(&mut self, span: Span) {
        self.refuse(span, "`#[at]` names one `.await`; put it on a statement that has exactly one");
    }

    pub(super) fn refuse_cfg(&mut self, attrs: &[Attribute]) {
        if let Some(attr) = find_cfg(attrs) {
            let text = "`#[cfg]` cannot remove an `.await` from a routine; write `if cfg!(...)`";
            self.refuse(attr.path().span(), text);
        }
    }
}

pub(super) fn is_cleanup_attr(attr: &Attribute) -> bool {
    attr.path().is_ident("cleanup")
}

fn is_cleanup(expr: &Expr) -> bool {
    matches!(expr, Expr::Block(block) if block.attrs.iter().any(is_cleanup_attr))
}
