//! Code with no await in it. It is read for the variables that it uses, and stays as it is, but for
//! `return`, `?`, jumps out of it, and the names of locals that it only borrows.

use proc_macro2::{Group, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Arm, Attribute, Block, Expr, ExprLit, FieldValue, Item, Label, Lifetime, Lit, LitStr, Local,
    Macro, Member, Token,
};

use crate::emit::{hidden_near, machine, near};
use crate::parse::Migration;
use crate::syntax::{format_arguments, plain_name};

use super::{Capture, Destination, Lowering, Target, Then};

impl Lowering<'_> {
    fn scoped(&mut self, read: impl FnOnce(&mut Self)) {
        let scope = self.scope.len();
        read(self);
        self.scope.truncate(scope);
    }

    fn in_closure(&mut self, read: impl FnOnce(&mut Self)) {
        self.body_mut().closures += 1;
        self.scoped(read);
        self.body_mut().closures -= 1;
    }

    fn in_plain(&mut self, label: &Option<Label>, is_loop: bool, read: impl FnOnce(&mut Self)) {
        let label = label.as_ref().map(|label| label.name.clone());
        self.inside(Target { label, is_loop, exits: None }, |this| this.scoped(read));
    }

    /// Where a `break` or a `continue` goes, if that is out of the code that is left as it is.
    fn exits(&self, label: &Option<Lifetime>) -> Option<(Then, Option<Destination>)> {
        let is_meant = |it: &&Target| if label.is_some() { it.label == *label } else { it.is_loop };
        let body = self.body();
        body.targets.iter().rev().find(is_meant).filter(|_| body.closures == 0)?.exits
    }

    /// Code that ends the body with `value`.
    fn leave_with(&mut self, value: TokenStream, span: Span) -> TokenStream {
        if self.body().capture == Capture::Clone {
            self.refuse(span, "a cleanup cannot return from its routine; use `if` or `match`");
        }
        self.hand_on(value, Then::Return, span)
    }

    pub(super) fn give_away(&mut self, argument: &Expr) {
        if let Some(var) = plain_name(argument).and_then(|name| self.find_ident(name)) {
            self.variables[var].is_given_away = true;
        }
    }

    fn refuse_await(&mut self, span: Span) {
        let text = match self.body().capture {
            Capture::Clone => "a cleanup cannot wait; `start` a routine from it",
            _ => {
                "a routine cannot be saved at an `.await` in a macro, a match guard or an `unsafe` \
                  block; bind it with `let` first"
            }
        };
        self.refuse(span, text);
    }

    /// Reads a string that a macro may format.
    fn read_format(&mut self, text: &mut LitStr) {
        let value = text.value();
        for word in format_arguments(&value) {
            let Some(var) = self.find(&word) else { continue };
            self.mention(var, text.span());
            if word == "self" {
                let renamed = value.replace("{self}", "{__self}").replace("{self:", "{__self:");
                *text = LitStr::new(&renamed, text.span());
            }
        }
    }

    /// Reads the input of a macro that is not a list of expressions. Any word may be a variable.
    fn read_tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens = Vec::from_iter(tokens);
        let mark = |index: Option<usize>| match tokens.get(index?)? {
            TokenTree::Punct(mark) => Some((mark.as_char(), mark.spacing())),
            _ => None,
        };
        let read = |(index, token): (usize, &TokenTree)| match token {
            TokenTree::Group(group) => {
                let mut read = Group::new(group.delimiter(), self.read_tokens(group.stream()));
                read.set_span(group.span());
                read.into_token_stream()
            }
            TokenTree::Ident(word) => {
                let is_member = matches!(mark(index.checked_sub(1)), Some(('.', _)))
                    && mark(index.checked_sub(2)) != Some(('.', Spacing::Joint));
                let is_path = mark(Some(index + 1)) == Some((':', Spacing::Joint));
                if word == "await" && self.body().closures == 0 {
                    self.refuse_await(word.span());
                }
                let var = self.find_ident(word).filter(|_| !is_member && !is_path);
                var.map_or_else(|| word.to_token_stream(), |var| self.mention(var, word.span()))
            }
            TokenTree::Literal(literal) => match Lit::new(literal.clone()) {
                Lit::Str(mut text) => {
                    self.read_format(&mut text);
                    text.into_token_stream()
                }
                _ => literal.to_token_stream(),
            },
            TokenTree::Punct(mark) => mark.to_token_stream(),
        };
        tokens.iter().enumerate().map(read).collect()
    }

    /// Rewrites an expression that leaves the code around it, if it is one.
    fn read_exit(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        let value_of = |value: &Option<Box<Expr>>, span| {
            value.as_ref().map_or(quote_spanned!(near(span)=> ()), ToTokens::to_token_stream)
        };
        match expr {
            _ if self.body().closures > 0 => None,
            Expr::Continue(it) => Some(self.jump(self.exits(&it.label)?.1?)),
            Expr::Break(it) => {
                let (then, span) = (self.exits(&it.label)?.0, it.break_token.span);
                Some(self.hand_on(value_of(&it.expr, span), then, span))
            }
            Expr::Return(it) => {
                let span = it.return_token.span;
                Some(self.leave_with(value_of(&it.expr, span), span))
            }
            Expr::Try(it) => {
                let (span, value) = (it.question_token.span(), &it.expr);
                let inner = hidden_near("__inner", span);
                let (machine, span) = (machine(span), near(span));
                let failure = quote_spanned!(span=> #machine::FromFailure::from_failure(#inner));
                let leave = self.leave_with(failure, span);
                Some(quote_spanned! {span=> (match #machine::Try::branch(#value) {
                    ::core::ops::ControlFlow::Continue(#inner) => #inner,
                    ::core::ops::ControlFlow::Break(#inner) => #leave
                })})
            }
            _ => None,
        }
    }
}

impl VisitMut for Lowering<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_attribute_mut(&mut self, attr: &mut Attribute) {
        if attr.path().is_ident("at") {
            self.refuse_await_name(attr.path().span());
        } else if attr.path().is_ident("cleanup") {
            let text =
                "`#[cleanup]` goes on a block statement, outside closures and other cleanups";
            self.refuse(attr.path().span(), text);
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let migration = self.or_report(Migration::take(&mut local.attrs));
        self.visit_attributes_mut(&mut local.attrs);
        if let Some(init) = &mut local.init {
            self.give_away(&init.expr);
            self.visit_local_init_mut(init);
        }
        for var in self.bind(&local.pat) {
            self.variables[var].migration.clone_from(&migration);
            self.variables[var].is_unset = local.init.is_none();
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut Arm) {
        self.scoped(|this| {
            this.arm_pattern(&mut arm.pat);
            this.visit_expr_mut(&mut arm.body);
        });
    }

    fn visit_field_value_mut(&mut self, field: &mut FieldValue) {
        self.give_away(&field.expr);
        self.visit_expr_mut(&mut field.expr);
        if !matches!(&field.member, Member::Named(name) if plain_name(&field.expr) == Some(name)) {
            field.colon_token.get_or_insert_default();
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let Ok(mut arguments) =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        else {
            call.tokens = self.read_tokens(call.tokens.clone());
            return;
        };
        let mut has_format = false;
        for argument in &mut arguments {
            match argument {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                    has_format = true;
                    self.read_format(text);
                }
                Expr::Assign(named) if has_format && plain_name(&named.left).is_some() => {
                    self.visit_expr_mut(&mut named.right);
                }
                _ => self.visit_expr_mut(argument),
            }
        }
        call.tokens = arguments.into_token_stream();
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            // rustc ignores the invisible group around a `$value:expr` once a macro has written it
            // again. Without the group, syn adds parentheses where they are needed.
            Expr::Group(group) => {
                *expr = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
                self.visit_expr_mut(expr);
            }
            Expr::Path(path) => {
                let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none()) else {
                    return;
                };
                let Some(var) = self.find_ident(name) else { return };
                let written = self.mention(var, name.span());
                if *name != written.to_string() {
                    let attrs = &path.attrs;
                    *expr = Expr::Verbatim(quote!(#(#attrs)* #written));
                }
            }
            Expr::Await(it) if self.body().closures == 0 => self.refuse_await(it.await_token.span),
            Expr::Closure(it) => self.in_closure(|this| {
                for input in &it.inputs {
                    this.bind(input);
                }
                this.visit_expr_mut(&mut it.body);
            }),
            Expr::Async(it) => self.in_closure(|this| this.visit_block_mut(&mut it.block)),
            Expr::Const(_) => {}
            Expr::Let(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.bind(&it.pat);
            }
            Expr::If(it) => {
                self.visit_attributes_mut(&mut it.attrs);
                self.scoped(|this| {
                    this.visit_expr_mut(&mut it.cond);
                    this.visit_block_mut(&mut it.then_branch);
                });
                it.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::ForLoop(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.in_plain(&it.label, true, |this| {
                    this.bind(&it.pat);
                    this.visit_block_mut(&mut it.body);
                });
            }
            Expr::While(syn::ExprWhile { label, .. }) | Expr::Loop(syn::ExprLoop { label, .. }) => {
                self.in_plain(&label.clone(), true, |this| visit_mut::visit_expr_mut(this, expr));
            }
            Expr::Block(syn::ExprBlock { label, .. }) => {
                self.in_plain(&label.clone(), false, |this| visit_mut::visit_expr_mut(this, expr));
            }
            _ => {
                if let Expr::Call(syn::ExprCall { args, .. })
                | Expr::MethodCall(syn::ExprMethodCall { args, .. }) = expr
                {
                    args.iter().for_each(|argument| self.give_away(argument));
                }
                visit_mut::visit_expr_mut(self, expr);
                if let Some(exit) = self.read_exit(expr) {
                    let attrs = exit_attrs(expr);
                    *expr = Expr::Verbatim(quote!(#(#attrs)* #exit));
                }
            }
        }
    }
}

/// A `#[cfg]` on a `return` must stay on what replaces it.
fn exit_attrs(expr: &Expr) -> &[Attribute] {
    match expr {
        Expr::Return(syn::ExprReturn { attrs, .. })
        | Expr::Break(syn::ExprBreak { attrs, .. })
        | Expr::Continue(syn::ExprContinue { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. }) => attrs,
        _ => &[],
    }
}
