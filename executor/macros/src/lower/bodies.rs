//! The four kinds of body, each of which becomes a value with a closure that captures nothing.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprAsync, LitStr};

use crate::emit::{self, AwaitInfo, LocalInfo, hidden, machine, near, nth, pairs, variant};
use crate::fingerprint::fingerprint;
use crate::flow::VarId;
use crate::layout::{self, Piece, Shape};
use crate::syntax::callee;

use super::variables::Kind;
use super::{Block, Body, Capture, Entry, Lowering};

/// The key of a body that has not run yet.
pub(super) const START: &str = "start";

/// The parts of a lowered routine or `async` block that do not depend on what is around it.
struct Machine {
    declarations: TokenStream,
    first_state: syn::Ident,
    cleanups: TokenStream,
    code: TokenStream,
    returns: bool,
}

impl Lowering<'_> {
    pub(super) fn routine(&mut self, block: syn::Block) -> TokenStream {
        let function = self.function;
        self.open(Capture::Move);
        for (index, lent) in function.lent.iter().enumerate() {
            if let Some(name) = &lent.name {
                let var = self.new_variable(name, Kind::Lent(index), lent.is_mutable);
                self.scope.push(var);
            }
        }
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for parameter in &function.kept {
            let var = self.new_variable(&parameter.name, Kind::Local, parameter.is_mutable);
            self.variables[var].migration.clone_from(&parameter.migration);
            self.scope.push(var);
            parameters.push(var);
            values.push(self.keep(var, parameter.name.to_token_stream()));
        }
        self.outermost_block(block);
        let span = function.signature.ident.span();
        let (lowered, machine, output) =
            (self.machine(&parameters, span), machine(span), &function.output);
        let types = [quote!(#machine::type_of::<()>()), quote!(#machine::type_of::<#output>())];
        self.assemble(lowered, values, types, span)
    }

    pub(super) fn async_block(&mut self, block: ExprAsync) -> TokenStream {
        let (span, is_move) = (block.async_token.span, block.capture.is_some());
        self.open(if is_move { Capture::Move } else { Capture::Borrow });
        self.outermost_block(block.block);
        let captured = if is_move { self.captured() } else { Vec::new() };
        let lowered = self.machine(&captured, span);
        self.bodies.pop();

        let values = self.capture(&captured, |value| value);
        // A block that never ends has nothing to infer its output from.
        let (machine, output) =
            (machine(span), if lowered.returns { quote!(_) } else { quote!(()) });
        let types =
            [hidden("__lent_locals").into_token_stream(), quote!(#machine::type_of::<#output>())];
        self.assemble(lowered, values, types, span)
    }

    /// A call of a wait that borrows, to be made again at each resume. Its other arguments are
    /// evaluated once.
    pub(super) fn repeated_call(&mut self, mut call: Expr) -> TokenStream {
        let (span, key, held) = (call.span(), callee(&call), hidden("__held"));
        let machine = machine(span);
        let (mut values, mut locals, mut capture) = (Vec::new(), Vec::new(), Capture::Borrow);
        let name = |name: String| LocalInfo { name, was: None, has_default: false };
        if let Expr::Call(call) = &mut call {
            self.visit_expr_mut(&mut call.func);
            let count = call.args.len();
            for (index, argument) in call.args.iter_mut().enumerate() {
                if let (Expr::Closure(closure), true) = (&mut *argument, index + 1 == count) {
                    // The closure is made anew each time, so what it would own is held for it.
                    capture = closure.capture.take().map_or(Capture::Borrow, |_| Capture::Hold);
                    continue;
                }
                self.visit_expr_mut(argument);
                values.push(quote_spanned!(near(argument.span())=> #machine::keep(#argument)));
                locals.push(name(format!(".argument{index}")));
                let place = nth(&held, index);
                *argument = Expr::Verbatim(quote!(::core::clone::Clone::clone(&#place.value)));
            }
        }
        self.open(capture);
        match &mut call {
            Expr::Call(call) => {
                call.args.last_mut().into_iter().for_each(|it| self.visit_expr_mut(it))
            }
            method => self.visit_expr_mut(method),
        }
        let (captured, references) = self.close_closure(values.len());
        locals.extend(self.describe(&captured).into_iter().chain([name(".progress".to_owned())]));
        values.extend(self.capture(&captured, |value| value));
        let progress = nth(&held, values.len());
        values.push(quote!(#machine::no_progress()));

        let [lent, borrowed, cx, lent_locals] =
            ["__lent", "__borrowed", "__cx", "__lent_locals"].map(hidden);
        let (lent_type, values) = (emit::lent_type(self.function), pairs(values));
        let made = quote_spanned! {near(span)=>
            #machine::repeat((__Site, #lent_type, #lent_locals), #values, |#held, #lent, #borrowed, #cx| {
                #references
                #machine::poll_repeated(#call, &mut #progress.value, #cx)
            })
        };
        self.closure_site(key, locals, emit::captures_nothing(made, &[4], span), span)
    }

    pub(super) fn cleanup(&mut self, name: Option<LitStr>, mut block: syn::Block) {
        let span = block.span();
        let key = self.cleanup_key(name, &block);
        self.open(Capture::Clone);
        self.visit_block_mut(&mut block);
        let (captured, references) = self.close_closure(0);
        for &var in
            captured.iter().filter(|&&var| self.variables[var].is_mutable).collect::<Vec<_>>()
        {
            let word = self.variables[var].word.clone();
            let text = format!(
                "a cleanup holds copies, so it would not see `{word}` change; \
                 bind a copy without `mut` first, or keep the value in the world"
            );
            self.refuse(span, text);
        }
        let values = self.capture(&captured, |value| quote!(::core::clone::Clone::clone(&#value)));

        let (machine, lent_type) = (machine(span), emit::lent_type(self.function));
        let (held, lent, values) = (hidden("__held"), hidden("__lent"), pairs(values));
        let made = quote_spanned! {near(span)=>
            #machine::cleanup((__Site, #lent_type), #values, |#held, #lent| { #references #block })
        };
        let made = emit::captures_nothing(made, &[2], span);
        let cleanup = self.closure_site(key.clone(), self.describe(&captured), made, span);
        if self.flow.is_reached(self.body().block) {
            let body = self.body_mut();
            let place = nth(hidden("__cleanups"), body.cleanups.len());
            body.in_force.push(body.cleanups.len());
            body.cleanups.push(key);
            self.write(quote!(#place = ::core::option::Option::Some(#cleanup);));
        }
    }

    fn cleanup_key(&mut self, name: Option<LitStr>, block: &syn::Block) -> String {
        let Some(name) = name else {
            let mut key = format!("cleanup@{}", fingerprint(block.to_token_stream()));
            while self.body().cleanups.contains(&key) {
                key.push('\'');
            }
            return key;
        };
        let key = name.value();
        if self.body().cleanups.contains(&key) {
            self.refuse(name.span(), format!("another cleanup is called `{key}`; rename one"));
        }
        key
    }

    fn open(&mut self, capture: Capture) {
        let start = self.flow.add_entry();
        self.bodies.push(Body {
            capture,
            blocks: Vec::new(),
            block: start,
            text: 0,
            texts: Vec::new(),
            items: Vec::new(),
            targets: Vec::new(),
            cleanups: Vec::new(),
            in_force: Vec::new(),
            lending: Vec::new(),
            await_name: None,
            closures: 0,
            returns: false,
        });
        self.enter(start, Entry::Start);
    }

    /// The locals of outer bodies that the current one uses.
    fn captured(&self) -> Vec<VarId> {
        let used = self.body().blocks.iter().flat_map(|block| self.flow.uses(block.id));
        let is_outer = |&var: &VarId| {
            let variable = &self.variables[var];
            variable.depth + 1 < self.bodies.len() && !matches!(variable.kind, Kind::Lent(_))
        };
        used.filter(is_outer).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Hands locals to a body that has just been closed.
    fn capture(
        &mut self,
        captured: &[VarId],
        pass: fn(TokenStream) -> TokenStream,
    ) -> Vec<TokenStream> {
        let hand_over = |&var: &VarId| {
            let value = self.mention(var, self.variables[var].ident.span());
            self.keep(var, pass(value))
        };
        captured.iter().map(hand_over).collect()
    }

    /// Closes a body that has no awaits. Returns the locals that it holds from the index `first` on,
    /// and code that declares a reference for each variable that it uses.
    fn close_closure(&mut self, first: usize) -> (Vec<VarId>, TokenStream) {
        let held =
            if self.body().capture == Capture::Borrow { Vec::new() } else { self.captured() };
        let mut references = self.references_for(self.body().block);
        for (index, &var) in held.iter().enumerate() {
            let place = nth(hidden("__held"), first + index);
            references.extend(self.reference_to(var, quote!(#place.value)));
        }
        self.bodies.pop();
        (held, references)
    }

    fn closure_site(
        &self,
        key: String,
        locals: Vec<LocalInfo>,
        value: TokenStream,
        span: Span,
    ) -> TokenStream {
        let info = AwaitInfo { keys: vec![key], span, locals, cleanups: Vec::new() };
        let site = emit::site(&self.function.name, &[info], &[]);
        quote!({ #site #value })
    }

    /// Puts the blocks of the current body together. `parameters` are its first state.
    fn machine(&self, parameters: &[VarId], span: Span) -> Machine {
        let body = self.body();
        let is_reached = |block: &&Block| self.flow.is_reached(block.id);
        let (mut states, mut pieces, mut awaits) = (Vec::new(), Vec::new(), Vec::new());
        for (index, block) in body.blocks.iter().enumerate().filter(|(_, block)| is_reached(block))
        {
            let shape = match block.entry {
                Entry::Start | Entry::Resume(_) => Shape::State,
                Entry::Join => Shape::Join,
                Entry::Loop(end) => {
                    Shape::Loop(body.blocks[index + 1..end].iter().filter(is_reached).count())
                }
            };
            pieces.push(Piece { id: block.id, shape, code: self.code_of(block, parameters) });
            let (keys, span, kept, cleanups) = match &block.entry {
                Entry::Join | Entry::Loop(_) => continue,
                Entry::Start => (vec![START.to_owned()], span, parameters.to_vec(), Vec::new()),
                Entry::Resume(it) => {
                    (it.keys.clone(), it.span, self.kept_for(block.id), it.in_force.clone())
                }
            };
            awaits.push(AwaitInfo { keys, span, locals: self.describe(&kept), cleanups });
            states.push(variant(block.id));
        }

        let [state, cleanups, lent, borrowed, cx] =
            ["__state", "__cleanups", "__lent", "__borrowed", "__cx"].map(hidden);
        let (items, blocks) = (&body.items, layout::arrange(&pieces));
        let site = emit::site(&self.function.name, &awaits, &body.cleanups);
        let state_enum = emit::state_enum(&states);
        Machine {
            declarations: quote!(#(#items)* #site #state_enum),
            first_state: states[0].clone(),
            cleanups: pairs(body.cleanups.iter().map(|_| quote!(::core::option::Option::None))),
            code: quote!(|#state, #cleanups, mut #lent, #borrowed, #cx| { #blocks }),
            returns: body.returns,
        }
    }

    /// The code of one block, after code that finds its variables.
    fn code_of(&self, block: &Block, parameters: &[VarId]) -> TokenStream {
        let (name, point, state) = (variant(block.id), hidden("__point"), hidden("__state"));
        let (needed, machine) = (self.kept_for(block.id), machine(Span::call_site()));
        let take = quote! {
            let __State::#name(#point) = ::core::mem::replace(#state, __State::Vacant) else {
                #machine::vacant()
            };
        };
        let (entry, kept) = match &block.entry {
            Entry::Join | Entry::Loop(_) => (quote!(), &needed[..]),
            Entry::Start => (take, parameters),
            Entry::Resume(suspension) => {
                let resume = self.resume(block.id, suspension);
                (quote!(#resume #take), &needed[..])
            }
        };
        let locals = kept.iter().enumerate().filter(|(_, var)| needed.contains(var));
        let locals = locals.map(|(index, &var)| {
            let (field, local) = (syn::Index::from(index), nth(quote!(#point.locals), index));
            let is_join = matches!(block.entry, Entry::Join | Entry::Loop(_));
            self.redeclare(var, if is_join { quote!(#point.#field) } else { quote!(#local.value) })
        });
        let (references, code) = (self.references_for(block.id), &self.body().texts[block.text]);
        // With the label, a `break` or a `continue` that some macro hides is an error, and not a jump
        // of a loop around the block.
        let label = syn::Lifetime::new("'__block", Span::mixed_site());
        quote!(#label: { #entry #references #(#locals)* #code })
    }

    /// `types` stand for what the body borrows, and for its output.
    fn assemble(
        &self,
        Machine { declarations, first_state, cleanups, code, .. }: Machine,
        values: Vec<TokenStream>,
        [borrowed, output]: [TokenStream; 2],
        span: Span,
    ) -> TokenStream {
        let (machine, lent, locals) =
            (machine(span), emit::lent_type(self.function), pairs(values));
        let state = quote!(__State::#first_state(#machine::Start { locals: #locals }));
        let made =
            quote!(#machine::body((__Site, #lent, #borrowed, #output), #state, #cleanups, #code));
        let value = emit::captures_nothing(made, &[5], span);
        quote!({ #declarations #value })
    }
}
