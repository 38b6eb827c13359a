//! Cuts a body into blocks at its awaits.
//!
//! The routine is one *body*. So is each `async` block that it awaits, each call of a wait that
//! takes a closure, and each cleanup. They nest, and [`Lowering`] keeps a stack of them.

mod awaits;
mod bodies;
mod control;
mod jumps;
mod operands;
mod plain;
mod statements;
mod variables;

use std::collections::BTreeSet;
use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Item, Lifetime};

use crate::flow::{BlockId, Flow, Liveness, VarId};
use crate::parse::{AwaitName, Function};
use variables::Variable;

/// Returns an expression for the routine's state and code.
pub(crate) fn lower(function: &Function, body: &syn::Block) -> syn::Result<TokenStream> {
    let mut survey = Lowering::new(function, Liveness::default());
    survey.routine(body.clone());
    let mut lowering = Lowering::new(function, survey.flow.liveness());
    let code = lowering.routine(body.clone());
    lowering.error.map_or(Ok(code), Err)
}

struct Lowering<'a> {
    function: &'a Function,
    flow: Flow,
    live: Liveness,
    variables: Vec<Variable>,
    /// The variables that the code being lowered can see, outermost first.
    scope: Vec<VarId>,
    bodies: Vec<Body>,
    /// The keys that awaits have been given, and how many awaits there have been.
    keys: BTreeSet<String>,
    await_count: usize,
    error: Option<Error>,
    /// The variables that an error has been reported for.
    blamed: BTreeSet<VarId>,
}

/// How a body reaches the locals of those around it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Capture {
    /// They become its own locals.
    Move,
    /// They stay where they are, and are lent to it at each resume.
    Borrow,
    /// They are moved into it and stay in place, as in a `move` closure.
    Hold,
    /// It is a cleanup, and holds clones.
    Clone,
}

struct Body {
    capture: Capture,
    /// In the order of the source, so that rustc knows each type before it is used.
    blocks: Vec<Block>,
    /// The block that code is being added to, and the index of the text that it goes to.
    block: BlockId,
    text: usize,
    texts: Vec<TokenStream>,
    items: Vec<Item>,
    /// What `break` and `continue` may refer to, outermost first.
    targets: Vec<Target>,
    /// The key of each cleanup, and the indices of those that are in force.
    cleanups: Vec<String>,
    in_force: Vec<usize>,
    /// The locals that the bodies inside the await being lowered have borrowed so far.
    lending: Vec<VarId>,
    /// From the `#[at]` of the statement being lowered.
    await_name: Option<AwaitName>,
    /// How many ordinary closures the code being read is inside.
    closures: usize,
    returns: bool,
}

struct Block {
    id: BlockId,
    text: usize,
    entry: Entry,
}

enum Entry {
    Start,
    /// Branches meet here.
    Join,
    /// A loop begins here. Its blocks end before this index, once it has been lowered.
    Loop(usize),
    Resume(Suspension),
}

struct Suspension {
    keys: Vec<String>,
    span: Span,
    /// Where the awaited expression is.
    operand: Span,
    /// The variable that gets the await's value.
    value: VarId,
    lending: Vec<VarId>,
    in_force: Vec<usize>,
}

/// A block to jump to, with how many variables are in scope and cleanups in force there.
#[derive(Clone, Copy)]
struct Destination {
    block: BlockId,
    scope: usize,
    in_force: usize,
}

/// What becomes of the value of the code being lowered.
#[derive(Clone, Copy)]
enum Then {
    Return,
    /// It goes into the variable, or must be `()`.
    Jump(Destination, Option<VarId>),
    /// There is none, as in the `else` of a `let`.
    Diverge,
}

struct Target {
    label: Option<Lifetime>,
    is_loop: bool,
    /// Where `break` and `continue` go. It is `None` in code that is left as it is.
    exits: Option<(Then, Option<Destination>)>,
}

impl<'a> Lowering<'a> {
    fn new(function: &'a Function, live: Liveness) -> Self {
        Self {
            function,
            flow: Flow::default(),
            live,
            variables: Vec::new(),
            scope: Vec::new(),
            bodies: Vec::new(),
            keys: BTreeSet::from([bodies::START.to_owned()]),
            await_count: 0,
            error: None,
            blamed: BTreeSet::new(),
        }
    }

    fn body(&self) -> &Body {
        self.bodies.last().expect("code is inside a body")
    }

    fn body_mut(&mut self) -> &mut Body {
        self.bodies.last_mut().expect("code is inside a body")
    }

    fn refuse(&mut self, span: Span, text: impl Display) {
        self.report(Error::new(span, text));
    }

    fn report(&mut self, error: Error) {
        match &mut self.error {
            Some(earlier) => earlier.combine(error),
            none => *none = Some(error),
        }
    }

    /// Reports an attribute that could not be read, and goes on without it.
    fn or_report<T>(&mut self, parsed: syn::Result<Option<T>>) -> Option<T> {
        parsed.map_err(|error| self.report(error)).ok().flatten()
    }

    fn write(&mut self, code: impl ToTokens) {
        let body = self.body_mut();
        code.to_tokens(&mut body.texts[body.text]);
    }

    /// Sends what is written from now on to the block `id`.
    fn enter(&mut self, id: BlockId, entry: Entry) {
        let body = self.body_mut();
        (body.block, body.text) = (id, body.texts.len());
        body.texts.push(TokenStream::new());
        body.blocks.push(Block { id, text: body.text, entry });
    }

    /// Lowers one way through an `if` or a `match`, and returns its code up to its first jump.
    fn branch(&mut self, lower: impl FnOnce(&mut Self)) -> TokenStream {
        let (body, scope) = (self.bodies.last_mut().expect("it is in a body"), self.scope.len());
        let (outer, text) = ((body.block, body.text), body.texts.len());
        body.text = text;
        body.texts.push(TokenStream::new());
        lower(self);
        self.scope.truncate(scope);
        let body = self.body_mut();
        (body.block, body.text) = outer;
        let code = std::mem::take(&mut body.texts[text]);
        quote!({ #code })
    }

    /// A new block, for a jump from inside the code that is lowered next.
    fn destination(&mut self) -> Destination {
        let (scope, in_force) = (self.scope.len(), self.body().in_force.len());
        Destination { block: self.flow.add_block(), scope, in_force }
    }
}
