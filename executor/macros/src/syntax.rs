//! Questions about a piece of code that need no knowledge of what is around it.

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{
    Attribute, Block, Expr, ExprAwait, Ident, Item, Macro, Pat, PatGuard, PatIdent, Stmt, UnOp,
};

/// Counts what must be lowered, but not inside closures, `async` blocks or items.
#[derive(Default)]
struct Census {
    awaits: usize,
    cleanups: usize,
}

impl Visit<'_> for Census {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {}
            Expr::Block(block) if block.attrs.iter().any(|it| it.path().is_ident("cleanup")) => {
                self.cleanups += 1;
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_expr_await(&mut self, expr: &ExprAwait) {
        self.awaits += 1;
        self.visit_expr(&expr.base);
    }

    fn visit_item(&mut self, _: &Item) {}
}

/// Code that may have to be cut into blocks.
pub(crate) trait Code {
    #[doc(hidden)]
    fn counts(&self) -> [usize; 2];

    fn await_count(&self) -> usize {
        self.counts()[0]
    }

    /// Whether it has an await or a cleanup. All other code is left as it is.
    fn suspends(&self) -> bool {
        self.counts() != [0, 0]
    }
}

macro_rules! code {
    ($($ty:ident $visit:ident),*) => {$(
        impl Code for $ty {
            fn counts(&self) -> [usize; 2] {
                let mut census = Census::default();
                census.$visit(self);
                [census.awaits, census.cleanups]
            }
        }
    )*};
}

code!(Expr visit_expr, Stmt visit_stmt, Block visit_block, Pat visit_pat);

/// The variables that a pattern binds, each with whether it is `mut`.
pub(crate) fn bindings(pattern: &Pat) -> Vec<(Ident, bool)> {
    struct Bindings(Vec<(Ident, bool)>);

    impl Visit<'_> for Bindings {
        fn visit_pat_ident(&mut self, pattern: &PatIdent) {
            // Only the convention tells a variable from `None` or a constant.
            let is_variable = !pattern.ident.to_string().starts_with(char::is_uppercase);
            if is_variable && self.0.iter().all(|(name, _)| *name != pattern.ident) {
                self.0.push((pattern.ident.clone(), pattern.mutability.is_some()));
            }
            visit::visit_pat_ident(self, pattern);
        }

        fn visit_pat_guard(&mut self, pattern: &PatGuard) {
            self.visit_pat(&pattern.pat);
        }

        fn visit_expr(&mut self, _: &Expr) {}
    }

    let mut found = Bindings(Vec::new());
    found.visit_pat(pattern);
    found.0
}

/// Whether control plainly never reaches the end of these statements.
pub(crate) fn diverges(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::Expr(expr, _) => expr_diverges(expr),
        Stmt::Macro(call) => call.attrs.is_empty() && panics(&call.mac),
        _ => false,
    })
}

fn expr_diverges(expr: &Expr) -> bool {
    match expr {
        Expr::Return(it) => it.attrs.is_empty(),
        Expr::Break(it) => it.attrs.is_empty(),
        Expr::Continue(it) => it.attrs.is_empty(),
        Expr::Macro(call) => call.attrs.is_empty() && panics(&call.mac),
        Expr::Block(it) => it.attrs.is_empty() && it.label.is_none() && diverges(&it.block.stmts),
        Expr::If(it) => {
            let otherwise = it.else_branch.as_ref().is_some_and(|(_, it)| expr_diverges(it));
            it.attrs.is_empty() && otherwise && diverges(&it.then_branch.stmts)
        }
        Expr::Match(it) => it.attrs.is_empty() && it.arms.iter().all(|it| expr_diverges(&it.body)),
        _ => false,
    }
}

/// The code that is written for such a call fails to compile if the name means another macro.
fn panics(call: &Macro) -> bool {
    let name = call.path.segments.last().map(|last| last.ident.to_string());
    matches!(name.as_deref(), Some("panic" | "unreachable" | "todo" | "unimplemented"))
}

pub(crate) fn plain_name(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Group(group) => plain_name(&group.expr),
        _ => None,
    }
}

/// The name at the root of a place, such as `w` in `w.bugs[i].health`.
pub(crate) fn place_root(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Field(field) => place_root(&field.base),
        Expr::Index(index) => place_root(&index.expr),
        Expr::Paren(inner) => place_root(&inner.expr),
        Expr::Group(inner) => place_root(&inner.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => place_root(&unary.expr),
        _ => plain_name(expr),
    }
}

/// A word for what is awaited, for keys and dumps.
pub(crate) fn callee(expr: &Expr) -> String {
    match expr {
        Expr::Call(call) => callee(&call.func),
        Expr::MethodCall(call) => call.method.to_string(),
        Expr::Path(path) => {
            path.path.segments.last().map_or_else(String::new, |it| it.ident.to_string())
        }
        Expr::Paren(inner) => callee(&inner.expr),
        Expr::Group(inner) => callee(&inner.expr),
        _ => "await".to_owned(),
    }
}

pub(crate) fn has_word(tokens: TokenStream, word: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_word(group.stream(), word),
        TokenTree::Ident(ident) => ident == *word,
        _ => false,
    })
}

/// The words between braces in a string, which a formatting macro may take for variables.
pub(crate) fn format_arguments(text: &str) -> Vec<String> {
    let text = text.replace("{{", "");
    let fields = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    for field in fields {
        let (name, options) = field.split_once(':').unwrap_or((field, ""));
        words.push(name.trim().to_owned());
        // A width or a precision is a variable only before a `$`.
        for before in options.rsplit('$').skip(1) {
            let word = before.rsplit(|c| !is_in_word(c)).next().unwrap_or_default();
            words.push(word.trim_start_matches('0').to_owned());
        }
    }
    words
}

/// The attributes at the start of an expression, which syn gives to its leftmost operand.
pub(crate) fn leading_attrs(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    macro_rules! own {
        ($($variant:ident)*) => {
            match expr {
                Expr::Assign(it) => leading_attrs(&mut it.left),
                Expr::Binary(it) => leading_attrs(&mut it.left),
                Expr::Cast(it) => leading_attrs(&mut it.expr),
                $(Expr::$variant(it) => Some(&mut it.attrs),)*
                _ => None,
            }
        };
    }
    own!(Array Async Await Block Break Call Field ForLoop Group If Index Let Lit Loop Macro Match
        MethodCall Paren Path Range Reference Repeat Return Struct Try Tuple Unary Unsafe While)
}

pub(crate) fn find_cfg(attrs: &[Attribute]) -> Option<&Attribute> {
    attrs.iter().find(|attr| attr.path().is_ident("cfg") || attr.path().is_ident("cfg_attr"))
}
