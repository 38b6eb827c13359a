//! Branches and loops that have an await inside.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    BinOp, Expr, ExprForLoop, ExprIf, ExprMatch, ExprWhile, Label, Lifetime, Pat, Stmt, parse_quote,
};

use crate::emit::{machine, near};
use crate::layout;
use crate::parse::Migration;
use crate::syntax::{Code, diverges, leading_attrs};

use super::statements::is_cleanup_attr;
use super::{Entry, Lowering, Target, Then};

/// Whether the expression may go on in more than one block, so that its ways must meet afterwards.
pub(super) fn is_control(expr: &Expr) -> bool {
    match expr {
        Expr::If(it) => {
            let otherwise = it.else_branch.as_ref().is_some_and(|(_, it)| it.suspends());
            otherwise || it.then_branch.suspends() || split_condition(&it.cond).is_some()
        }
        Expr::Match(it) => it.arms.iter().any(|arm| arm.body.suspends() || arm.pat.suspends()),
        Expr::ForLoop(it) => it.body.suspends(),
        Expr::Loop(_) | Expr::While(_) | Expr::Block(_) => expr.suspends(),
        _ => false,
    }
}

/// Splits `a && b && c` before the last part, other than the first, that awaits.
fn split_condition(condition: &Expr) -> Option<(Expr, Expr)> {
    let Expr::Binary(both) = condition else { return None };
    let (BinOp::And(_), left, right) = (both.op, &both.left, &both.right) else { return None };
    if right.suspends() {
        return Some(((**left).clone(), (**right).clone()));
    }
    let (first, rest) = split_condition(left)?;
    Some((first, Expr::Binary(syn::ExprBinary { left: Box::new(rest), ..both.clone() })))
}

impl Lowering<'_> {
    /// Lowers an expression, and hands its value on.
    pub(super) fn value(&mut self, mut expr: Expr, then: Then) {
        if is_control(&expr) {
            return self.control(expr, then);
        }
        let never_ends = diverges(&[Stmt::Expr(expr.clone(), None)]);
        let span = expr.span();
        self.evaluate(&mut expr);
        let then = if never_ends { Then::Diverge } else { then };
        let code = self.hand_on(expr.into_token_stream(), then, span);
        self.write(code);
    }

    pub(super) fn control(&mut self, mut expr: Expr, then: Then) {
        if let Some(attrs) = leading_attrs(&mut expr) {
            self.refuse_cfg(attrs);
        }
        let scope = self.scope.len();
        match expr {
            Expr::Block(it) if it.attrs.iter().any(is_cleanup_attr) => {
                let text = "a cleanup is a statement; put it inside the block that it belongs to";
                self.refuse(it.span(), text);
            }
            Expr::Block(it) => {
                let label = it.label.map(|label| label.name);
                let target = Target { label, is_loop: false, exits: Some((then, None)) };
                let code =
                    self.branch(|this| this.inside(target, |this| this.block(it.block, then)));
                self.write(code);
            }
            Expr::If(it) => self.lower_if(it, then),
            Expr::Match(it) => self.lower_match(it, then),
            Expr::Loop(it) => {
                self.lower_loop(it.label, then, |this, again| this.block(it.body, again))
            }
            Expr::While(it) => self.lower_while(it, then),
            Expr::ForLoop(it) => self.lower_for(it, then),
            _ => unreachable!("`is_control` lists the same expressions"),
        }
        self.scope.truncate(scope);
    }

    pub(super) fn inside(&mut self, target: Target, lower: impl FnOnce(&mut Self)) {
        self.body_mut().targets.push(target);
        lower(self);
        self.body_mut().targets.pop();
    }

    fn lower_if(&mut self, it: ExprIf, then: Then) {
        let ExprIf { if_token, cond, then_branch, else_branch, .. } = it;
        let otherwise = else_branch.map_or_else(
            || syn::parse_quote_spanned!(near(if_token.span)=> ()),
            |(_, otherwise)| *otherwise,
        );
        if split_condition(&cond).is_none() {
            let yes = |this: &mut Self| this.block(then_branch, then);
            return self.test(*cond, yes, |this| this.value(otherwise, then));
        }
        // Several tests may fail, and all of them go on at one `else`.
        let failed = self.destination();
        let no = |this: &mut Self| {
            let jump = this.jump(failed);
            this.write(jump);
        };
        self.test_chain(*cond, Box::new(|this| this.block(then_branch, then)), &no);
        self.enter(failed.block, Entry::Join);
        self.value(otherwise, then);
    }

    fn test_chain<'b>(
        &mut self,
        condition: Expr,
        yes: Box<dyn FnOnce(&mut Self) + 'b>,
        no: &'b dyn Fn(&mut Self),
    ) {
        match split_condition(&condition) {
            Some((first, rest)) => {
                self.test_chain(first, Box::new(move |this| this.test(rest, yes, no)), no);
            }
            None => self.test(condition, yes, no),
        }
    }

    fn test(
        &mut self,
        mut condition: Expr,
        yes: impl FnOnce(&mut Self),
        no: impl FnOnce(&mut Self),
    ) {
        let scope = self.scope.len();
        self.evaluate(&mut condition);
        let yes = self.branch(yes);
        self.scope.truncate(scope);
        let no = self.branch(no);
        self.write(quote!(if #condition #yes else #no));
    }

    fn lower_match(&mut self, mut it: ExprMatch, then: Then) {
        self.evaluate(&mut it.expr);
        for arm in &mut it.arms {
            let scope = self.scope.len();
            if arm.body.suspends() {
                self.refuse_cfg(&arm.attrs);
            }
            self.arm_pattern(&mut arm.pat);
            let body = std::mem::replace(&mut *arm.body, Expr::PLACEHOLDER);
            *arm.body = Expr::Verbatim(self.branch(|this| this.value(body, then)));
            self.scope.truncate(scope);
        }
        it.attrs.clear();
        self.write(it);
    }

    pub(super) fn arm_pattern(&mut self, pattern: &mut Pat) {
        self.bind(pattern);
        if let Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    /// `body` is given what to do at the end of each turn.
    fn lower_loop(&mut self, label: Option<Label>, then: Then, body: impl FnOnce(&mut Self, Then)) {
        let head = self.destination();
        let jump = self.jump_by(head, layout::enter_loop);
        self.write(jump);
        let first = self.body().blocks.len();
        self.enter(head.block, Entry::Loop(first + 1));
        let label: Option<Lifetime> = label.map(|label| label.name);
        let target = Target { label, is_loop: true, exits: Some((then, Some(head))) };
        self.inside(target, |this| body(this, Then::Jump(head, None)));
        let blocks = &mut self.body_mut().blocks;
        blocks[first].entry = Entry::Loop(blocks.len());
    }

    fn lower_while(
        &mut self,
        ExprWhile { label, cond, body, while_token, .. }: ExprWhile,
        then: Then,
    ) {
        self.lower_loop(label, then, |this, again| {
            let end = |this: &mut Self| this.end_loop(then, while_token.span);
            this.test_chain(*cond, Box::new(|this| this.block(body, again)), &end);
        });
    }

    fn lower_for(&mut self, it: ExprForLoop, then: Then) {
        let ExprForLoop { mut attrs, label, for_token, pat, expr: mut items, body, .. } = it;
        let span = items.span();
        self.evaluate(&mut items);
        let names = crate::syntax::bindings(&pat).into_iter().map(|(name, _)| format!(" {name}"));
        let cursor = self.new_temporary(format!("for{}", String::from_iter(names)), span);
        self.variables[cursor].migration = self.or_report(Migration::take(&mut attrs));
        self.declare(cursor);
        let (name, machine) = (self.name_of(cursor), machine(span));
        self.write(quote_spanned!(near(span)=> let mut #name = #machine::cursor(#items);));

        self.lower_loop(label, then, |this, again| {
            let mut next: Expr = parse_quote!(::core::iter::Iterator::next(&mut #name));
            this.visit_expr_mut(&mut next);
            let turn = this.branch(|this| {
                this.bind(&pat);
                this.block(body, again);
            });
            let end = this.branch(|this| this.end_loop(then, for_token.span));
            let option = quote_spanned!(Span::mixed_site()=> ::core::option::Option);
            this.write(quote!(match #next { #option::Some(#pat) => #turn #option::None => #end }));
        });
    }

    fn end_loop(&mut self, then: Then, span: Span) {
        let code = self.hand_on(quote_spanned!(near(span)=> ()), then, span);
        self.write(code);
    }
}
