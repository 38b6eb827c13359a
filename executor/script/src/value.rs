//! The numbers that cross between host and guest.
//!
//! Each public trait is an empty face on a private one, which keeps wasmtime out of the API.

use wasmtime::{WasmParams, WasmResults, WasmRet, WasmTy};

/// A number that a script can take or give: `bool`, `f32`, `f64`, or an integer of 8 to 64 bits.
///
/// To WebAssembly, `bool` and the integers of up to 32 bits are `i32`.
pub trait Value: sealed::Value {}

/// The arguments of a [`Callback`](crate::Callback): `()`, one [`Value`], or a tuple of up to 8.
///
/// For strings and bytes, see [`SliceArgs`](crate::SliceArgs).
#[diagnostic::on_unimplemented(
    note = "for a `&str` or `&[u8]`, use `callback_with_slices` and `call_with_slices`"
)]
pub trait Args: sealed::Args {}

/// What a function returns: `()` or one [`Value`].
pub trait Output: sealed::Output {}

pub(crate) mod sealed {
    use super::{WasmParams, WasmResults, WasmRet, WasmTy};

    /// A number's type in each language.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Names {
        pub(crate) rust: &'static str,
        pub(crate) cpp: &'static str,
        pub(crate) wasm: &'static str,
    }

    pub(crate) trait Value: Copy + Send + Sync + 'static {
        type Wasm: WasmTy + Copy + Sync + 'static;
        const NAMES: Names;
        fn lower(self) -> Self::Wasm;
        fn lift(wasm: Self::Wasm) -> Self;
    }

    pub(crate) trait Args: Send + 'static {
        type Wasm: WasmParams + Sync + 'static;
        const NAMES: &[Names];
        fn lower(self) -> Self::Wasm;
    }

    pub(crate) trait Output: Send + 'static {
        type Wasm: WasmResults + WasmRet + Send + Sync + 'static;
        const NAMES: Option<Names>;
        fn lower(self) -> Self::Wasm;
        fn lift(wasm: Self::Wasm) -> Self;
    }
}

use sealed::Names;

macro_rules! numbers {
    ($($rust:ident $cpp:literal $wasm:ident,)*) => {$(
        impl Value for $rust {}

        impl sealed::Value for $rust {
            type Wasm = $wasm;
            const NAMES: Names =
                Names { rust: stringify!($rust), cpp: $cpp, wasm: stringify!($wasm) };

            #[inline]
            fn lower(self) -> $wasm {
                self as $wasm
            }

            #[inline]
            fn lift(wasm: $wasm) -> Self {
                wasm as Self
            }
        }
    )*};
}

numbers! {
    i8 "std::int8_t" i32,
    u8 "std::uint8_t" i32,
    i16 "std::int16_t" i32,
    u16 "std::uint16_t" i32,
    i32 "std::int32_t" i32,
    u32 "std::uint32_t" i32,
    i64 "std::int64_t" i64,
    u64 "std::uint64_t" i64,
    f32 "float" f32,
    f64 "double" f64,
}

impl Value for bool {}

impl sealed::Value for bool {
    type Wasm = i32;
    const NAMES: Names = Names { rust: "bool", cpp: "bool", wasm: "i32" };

    #[inline]
    fn lower(self) -> i32 {
        self.into()
    }

    #[inline]
    fn lift(wasm: i32) -> Self {
        wasm != 0
    }
}

impl Output for () {}

impl sealed::Output for () {
    type Wasm = ();
    const NAMES: Option<Names> = None;

    fn lower(self) {}

    fn lift((): ()) {}
}

impl<T: Value> Output for T {}

impl<T: Value> sealed::Output for T {
    type Wasm = <T as sealed::Value>::Wasm;
    const NAMES: Option<Names> = Some(<T as sealed::Value>::NAMES);

    fn lower(self) -> Self::Wasm {
        sealed::Value::lower(self)
    }

    fn lift(wasm: Self::Wasm) -> Self {
        sealed::Value::lift(wasm)
    }
}

impl<T: Value> Args for T {}

impl<T: Value> sealed::Args for T {
    type Wasm = (<T as sealed::Value>::Wasm,);
    const NAMES: &[Names] = &[<T as sealed::Value>::NAMES];

    fn lower(self) -> Self::Wasm {
        (sealed::Value::lower(self),)
    }
}

/// Calls a macro for each length of a list of arguments, with a type and a name for each.
macro_rules! for_each_arity {
    ($implement:ident) => {
        $implement!(0);
        $implement!(1, A1 a1);
        $implement!(2, A1 a1, A2 a2);
        $implement!(3, A1 a1, A2 a2, A3 a3);
        $implement!(4, A1 a1, A2 a2, A3 a3, A4 a4);
        $implement!(5, A1 a1, A2 a2, A3 a3, A4 a4, A5 a5);
        $implement!(6, A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6);
        $implement!(7, A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6, A7 a7);
        $implement!(8, A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6, A7 a7, A8 a8);
    };
}
pub(crate) use for_each_arity;

macro_rules! tuple_args {
    ($count:literal $(, $A:ident $a:ident)*) => {
        impl<$($A: Value),*> Args for ($($A,)*) {}

        impl<$($A: Value),*> sealed::Args for ($($A,)*) {
            type Wasm = ($(<$A as sealed::Value>::Wasm,)*);
            const NAMES: &[Names] = &[$(<$A as sealed::Value>::NAMES),*];

            #[allow(clippy::unused_unit, reason = "the empty tuple")]
            fn lower(self) -> Self::Wasm {
                let ($($a,)*) = self;
                ($(sealed::Value::lower($a),)*)
            }
        }
    };
}

for_each_arity!(tuple_args);
