//! Turning a Rust closure into an import.

use std::sync::Arc;

use crate::error::Trap;
use crate::value::sealed::Output as _;
use crate::value::{Output, for_each_arity};
use crate::view::sealed::{Kind, Param as Viewed};
use crate::view::{Param, Views};

use super::imports::{Imports, bad_argument, parts};

/// A closure that can be a host function: `Fn(&C, ..) -> R`, with `N` parameters after the
/// context. There are up to 8, each a [`Param`], and `R` is a [`HostOutput`]. `Shape` is inferred.
#[diagnostic::on_unimplemented(
    message = "this is not a host function of the context `{C}` with {N} named parameters",
    note = "write the type of each parameter, as in `|world: &World, x: i32, name: &str| ..`"
)]
pub trait HostFn<C, Shape, const N: usize>: sealed::HostFn<C, Shape, N> {}

/// What a host function returns: an [`Output`], or a `Result` of one, whose error traps the call.
pub trait HostOutput: sealed::HostOutput {}

pub(super) mod sealed {
    use super::{Arc, Imports, Kind, Output};

    pub(crate) trait HostFn<C, Shape, const N: usize>: Send + Sync + 'static {
        type Returns: Output;
        const PARAMS: [Kind; N];
        fn define(self: Arc<Self>, imports: &mut Imports<C>, module: &str, name: &str);
    }

    pub(crate) trait HostOutput: 'static {
        type Returns: Output;
        fn into_result(self) -> Result<Self::Returns, Box<dyn std::error::Error + Send + Sync>>;
    }
}

type BoxError = Box<dyn std::error::Error + Send + Sync>;

impl<T: Output> HostOutput for T {}

impl<T: Output> sealed::HostOutput for T {
    type Returns = T;

    fn into_result(self) -> Result<T, BoxError> {
        Ok(self)
    }
}

impl<T: Output, E: Into<BoxError> + 'static> HostOutput for Result<T, E> {}

impl<T: Output, E: Into<BoxError> + 'static> sealed::HostOutput for Result<T, E> {
    type Returns = T;

    fn into_result(self) -> Result<T, BoxError> {
        self.map_err(Into::into)
    }
}

// Of the two `Fn` bounds, the first lets the compiler infer the parameters. The second is the one
// that is called, and keeps the closure from holding on to a view.
macro_rules! host_fn {
    ($count:literal $(, $A:ident $a:ident)*) => {
        impl<C: 'static, F, R: HostOutput, $($A: Param),*> HostFn<C, fn($($A),*) -> R, $count> for F
        where
            F: Fn(&C, $($A),*) -> R + Send + Sync + 'static,
            F: for<'a> Fn(&C, $(<$A as Viewed>::View<'a>),*) -> R,
        {
        }

        impl<C: 'static, F, R: HostOutput, $($A: Param),*>
            sealed::HostFn<C, fn($($A),*) -> R, $count> for F
        where
            F: Fn(&C, $($A),*) -> R + Send + Sync + 'static,
            F: for<'a> Fn(&C, $(<$A as Viewed>::View<'a>),*) -> R,
        {
            type Returns = R::Returns;
            const PARAMS: [Kind; $count] = [$($A::KIND),*];

            #[allow(unused_mut, unused_variables, reason = "with no parameters")]
            fn define(self: Arc<Self>, imports: &mut Imports<C>, module: &str, name: &str) {
                #[allow(clippy::too_many_arguments)]
                fn call<C, R, $($A),*>(body: impl Fn(&C, $($A),*) -> R, cx: &C, $($a: $A),*) -> R {
                    body(cx, $($a),*)
                }

                const {
                    let writable = 0 $(+ $A::KIND.is_writable() as usize)*;
                    assert!(writable <= 1, "a host function takes at most one `&mut` slice");
                }
                let function = name.to_owned();
                imports.define(module, name, move |caller, ($($a,)*): ($($A::Wasm,)*)| {
                    let bad = |problem| bad_argument(&function, problem);
                    let (memory, state) = if const { false $(|| $A::KIND.is_view())* } {
                        parts(caller)
                    } else {
                        (&mut [][..], caller.data_mut())
                    };
                    let (mut writable, mut bytes) = (0..0, 0);
                    $(
                        let range = $A::range($a);
                        bytes += range.end - range.start;
                        if const { $A::KIND.is_writable() } {
                            writable = range;
                        }
                    )*
                    let mut views = Views::new(memory, writable).map_err(bad)?;
                    $(let $a = $A::view($a, &mut views).map_err(bad)?;)*
                    state.charge_host_call(bytes)?;
                    match call(&*self, state.context.get(), $($a),*).into_result() {
                        Ok(output) => Ok(output.lower()),
                        Err(error) => Err(Trap::Host { function: function.clone(), error }),
                    }
                });
            }
        }
    };
}

for_each_arity!(host_fn);
