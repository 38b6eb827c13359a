//! Awaits in the middle of an expression, which are moved out in front of it.
//!
//! Rust evaluates operands from left to right, so those before an await move out too, into
//! temporaries, unless nothing can change them meanwhile.

use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprBinary, parse_quote};

use crate::fingerprint::fingerprint;
use crate::syntax::{Code, has_word, leading_attrs, place_root, plain_name};

use super::control::is_control;
use super::variables::Kind;
use super::{Entry, Lowering, Then};

/// How an expression uses an operand.
#[derive(Clone, Copy)]
enum Role {
    Value,
    /// It is borrowed or assigned to.
    Place,
    /// A method may take it either way.
    Receiver,
}

impl Lowering<'_> {
    /// Makes an expression ready to be written where the code has got to by then.
    pub(super) fn evaluate(&mut self, expr: &mut Expr) {
        self.hoist(expr);
        self.visit_expr_mut(expr);
    }

    /// Lowers the awaits in `expr`, and leaves temporaries in their places.
    pub(super) fn hoist(&mut self, expr: &mut Expr) {
        if !expr.suspends() {
            return;
        }
        if is_control(expr) {
            let var = self.new_temporary(temporary_name(expr), expr.span());
            let after = self.destination();
            let control = std::mem::replace(expr, self.name_of(var));
            self.control(control, Then::Jump(after, Some(var)));
            self.enter(after.block, Entry::Join);
            return self.scope.push(var);
        }
        if let Some(attrs) = leading_attrs(expr) {
            let attrs = std::mem::take(attrs);
            self.refuse_cfg(&attrs);
        }
        match expr {
            Expr::Await(it) => {
                let operand = std::mem::replace(&mut *it.base, Expr::PLACEHOLDER);
                *expr = self.lower_await(operand, it.await_token.span);
            }
            Expr::Binary(ExprBinary {
                left,
                op: op @ (BinOp::And(_) | BinOp::Or(_)),
                right,
                ..
            }) if right.suspends() => {
                *expr = match op {
                    BinOp::And(_) => parse_quote!(if (#left) { #right } else { false }),
                    _ => parse_quote!(if (#left) { true } else { #right }),
                };
                self.hoist(expr);
            }
            _ => self.hoist_operands(operands(expr)),
        }
    }

    fn hoist_operands(&mut self, mut operands: Vec<(&mut Expr, Role)>) {
        while let Some(last) = operands.iter().rposition(|(operand, _)| operand.suspends()) {
            operands.truncate(last + 1);
            let (operand, role) = operands.remove(0);
            self.hoist(operand);
            if last == 0 {
                return;
            }
            let later = operands.iter().map(|(operand, _)| operand);
            self.settle(operand, role, &quote!(#(#later)*));
        }
    }

    /// Makes an operand mean after the `later` operands what it means now.
    fn settle(&mut self, operand: &mut Expr, role: Role, later: &proc_macro2::TokenStream) {
        if let Some(attrs) = leading_attrs(operand) {
            let attrs = attrs.clone();
            self.refuse_cfg(&attrs);
        }
        match operand {
            Expr::Lit(_) | Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Path(path) if path.path.get_ident().is_none() => return,
            Expr::Reference(it) => return self.settle(&mut it.expr, Role::Place, later),
            _ => {}
        }
        let Some(root) = place_root(operand) else { return self.spill(operand) };
        let is_bare = plain_name(operand).is_some();
        let may_change = self.find_ident(root).is_some_and(|var| match self.variables[var].kind {
            Kind::Lent(_) => !is_bare,
            Kind::Local => self.variables[var].is_mutable && has_word(later.clone(), root),
            Kind::Temporary => false,
        });
        match role {
            Role::Value if may_change => self.spill(operand),
            Role::Receiver if may_change => self.refuse(
                operand.span(),
                "this may change while the routine waits in the method's arguments; \
                 bind the `.await` with `let` first",
            ),
            _ => self.settle_indices(operand, later),
        }
    }

    fn settle_indices(&mut self, place: &mut Expr, later: &proc_macro2::TokenStream) {
        match place {
            Expr::Field(it) => self.settle_indices(&mut it.base, later),
            Expr::Paren(it) => self.settle_indices(&mut it.expr, later),
            Expr::Group(it) => self.settle_indices(&mut it.expr, later),
            Expr::Unary(it) => self.settle_indices(&mut it.expr, later),
            Expr::Index(it) => {
                self.settle_indices(&mut it.expr, later);
                self.settle(&mut it.index, Role::Value, later);
            }
            _ => {}
        }
    }

    fn spill(&mut self, operand: &mut Expr) {
        let var = self.new_temporary(temporary_name(operand), operand.span());
        let mut value = std::mem::replace(operand, self.name_of(var));
        self.visit_expr_mut(&mut value);
        self.declare(var);
        self.write(quote!(let mut #operand = #value;));
    }
}

/// What saves call the temporary that holds the value of `expr`.
pub(super) fn temporary_name(expr: &Expr) -> String {
    /// Temporaries are numbered through the whole routine, which an edit elsewhere would change.
    struct Unnumbered;

    impl VisitMut for Unnumbered {
        fn visit_ident_mut(&mut self, ident: &mut syn::Ident) {
            if ident.to_string().starts_with("__value") {
                *ident = syn::Ident::new("__value", ident.span());
            }
        }
    }

    let mut expr = expr.clone();
    Unnumbered.visit_expr_mut(&mut expr);
    format!("value@{}", fingerprint(expr.into_token_stream()))
}

/// The operands that an expression always evaluates, in order. An await anywhere else is refused
/// when the expression is read for its uses.
fn operands(expr: &mut Expr) -> Vec<(&mut Expr, Role)> {
    fn values<'a>(all: impl IntoIterator<Item = &'a mut Expr>) -> Vec<(&'a mut Expr, Role)> {
        all.into_iter().map(|operand| (operand, Role::Value)).collect()
    }

    match expr {
        Expr::Assign(it) => vec![(&mut it.right, Role::Value), (&mut it.left, Role::Place)],
        Expr::Binary(ExprBinary { left, op, right, .. }) => match is_assignment(*op) {
            true => vec![(right, Role::Value), (left, Role::Place)],
            false => values([&mut **left, &mut **right]),
        },
        Expr::Call(it) => values([&mut *it.func].into_iter().chain(&mut it.args)),
        Expr::MethodCall(it) => {
            [(&mut *it.receiver, Role::Receiver)].into_iter().chain(values(&mut it.args)).collect()
        }
        Expr::Index(it) => vec![(&mut it.expr, Role::Place), (&mut it.index, Role::Value)],
        Expr::Struct(it) => {
            values(it.fields.iter_mut().map(|field| &mut field.expr).chain(it.rest.as_deref_mut()))
        }
        Expr::Array(it) => values(&mut it.elems),
        Expr::Tuple(it) => values(&mut it.elems),
        Expr::Range(it) => values(it.start.as_deref_mut().into_iter().chain(it.end.as_deref_mut())),
        Expr::Return(it) => values(it.expr.as_deref_mut()),
        Expr::Break(it) => values(it.expr.as_deref_mut()),
        Expr::If(it) => values([&mut *it.cond]),
        Expr::Field(it) => values([&mut *it.base]),
        Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::ForLoop(syn::ExprForLoop { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Let(syn::ExprLet { expr, .. })
        | Expr::Match(syn::ExprMatch { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Repeat(syn::ExprRepeat { expr, .. })
        | Expr::Try(syn::ExprTry { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => values([&mut **expr]),
        _ => Vec::new(),
    }
}

fn is_assignment(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(op, BitXorAssign(_) | BitAndAssign(_) | BitOrAssign(_))
        || matches!(op, ShlAssign(_) | ShrAssign(_))
}
