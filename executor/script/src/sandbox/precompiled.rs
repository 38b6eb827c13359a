//! Programs that were compiled ahead of time, and the file that holds one.
//!
//! | Part | Holds |
//! |---|---|
//! | [`MAGIC`] | what kind of file this is |
//! | a line of text | this crate's version, and the settings that shape the code |
//! | 4 bytes | the CRC-32 of the rest |
//! | 4 bytes | the CRC-32 of the rewritten module, which is what was compiled |
//! | 8 bytes, and as many as they say | the original module |
//! | the rest | wasmtime's compiled form of the rewritten module |
//!
//! Numbers are little-endian. The original module is kept so that loading it checks the same
//! limits, and gives saves the same fingerprint, as [`Sandbox::load`] does.

use wasmtime::Module;

use super::Sandbox;
use crate::error::Error;
use crate::program::Program;
use crate::rewrite::rewrite;
use crate::source::PRECOMPILED_MAGIC as MAGIC;
use crate::stack;

/// It keeps the line of a damaged file from filling an error's message.
const MAX_LINE: usize = 200;

impl<C> Sandbox<C> {
    /// Compiles a module as [`load`](Self::load) would, and returns a file for
    /// [`load_precompiled`](Self::load_precompiled). None of the program runs, and its imports are
    /// not looked up.
    ///
    /// Machine code suits only this operating system, and processors that have all the features of
    /// this one. The [interpreter](crate::Options::interpret)'s code suits any system whose
    /// pointers have the same size.
    ///
    /// # Errors
    ///
    /// If the module is too large or invalid.
    pub fn precompile(&self, module: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
        stack::for_compiler(|| self.precompile_bytes(module.as_ref()))
    }

    fn precompile_bytes(&self, file: &[u8]) -> Result<Vec<u8>, Error> {
        let (wasm, parts) = self.read(file)?;
        let compiled = self.engine.precompile_module(&parts.code).map_err(Error::invalid)?;
        let code_sum = crc32fast::hash(&parts.code).to_le_bytes();
        let body = [&code_sum[..], &(wasm.len() as u64).to_le_bytes(), &wasm, &compiled].concat();
        let sum = crc32fast::hash(&body).to_le_bytes();
        Ok([MAGIC, self.settings().as_bytes(), b"\n", &sum, &body].concat())
    }

    /// Loads a program as [`load`](Self::load) does, but from a file that
    /// [`precompile`](Self::precompile) made, and so without compiling it. A script that was saved
    /// from either thaws into the other.
    ///
    /// ```
    /// use framebeat_script::{Api, Limits, Sandbox};
    ///
    /// let sandbox = Sandbox::new(&Api::new("game"), Limits::default())?;
    /// let module = r#"(module (func (export "one") (result i32) (i32.const 1)))"#;
    /// let file = sandbox.precompile(module)?;
    /// // SAFETY: the file is just as `precompile` returned it.
    /// let program = unsafe { sandbox.load_precompiled(&file, &()) }?;
    /// assert_eq!(program.callback::<(), i32>("one")?.call(&(), ())?, 1);
    /// # Ok::<(), framebeat_script::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// `file` must come from `precompile`, of any version and with any settings, by a route that
    /// you trust as you do the game's own executable. Its code is run unchecked, so whoever can
    /// write the file can escape the sandbox, under the interpreter too. Never pass a file that a
    /// modder or a player supplied. The file's checksum finds accidental damage, and not forgery.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidPrecompiled`] if the file is damaged, or was made by another version, for
    /// another machine, or with other [`Options`](crate::Options) or another
    /// [`address_space`](crate::Limits::address_space). Otherwise as `load`.
    #[expect(unsafe_code)]
    pub unsafe fn load_precompiled(
        &self,
        file: impl AsRef<[u8]>,
        context: &C,
    ) -> Result<Program<C>, Error> {
        let Contents { code_sum, wasm, compiled } = Contents::of(file.as_ref(), &self.settings())?;
        self.check_program_size(wasm)?;
        let parts = rewrite(wasm, &self.limits)?;
        if crc32fast::hash(&parts.code) != code_sum {
            return Err(refusal("it was made by another build of framebeat-script"));
        }
        // SAFETY: the caller promises that these bytes came from `precompile_module`. wasmtime
        // itself refuses those of another version of it, or for another machine.
        let module = unsafe { Module::deserialize(&self.engine, compiled) }.map_err(refusal)?;
        stack::for_compiler(|| self.start(wasm, parts, module, context))
    }

    /// wasmtime checks some of these too, but in its own terms, and it does not check the NaNs.
    fn settings(&self) -> String {
        format!(
            "version {}, interpret({}), canonical_nans({}), address_space({})",
            env!("CARGO_PKG_VERSION"),
            self.options.interpret,
            self.options.canonical_nans,
            self.limits.address_space.map_or("default".to_owned(), |bytes| bytes.to_string()),
        )
    }
}

struct Contents<'a> {
    code_sum: u32,
    wasm: &'a [u8],
    compiled: &'a [u8],
}

impl<'a> Contents<'a> {
    fn of(file: &'a [u8], settings: &str) -> Result<Self, Error> {
        let damaged = || refusal("it is damaged or cut short");
        let rest =
            file.strip_prefix(MAGIC).ok_or_else(|| refusal("`precompile` did not make it"))?;
        let end = rest.iter().take(MAX_LINE).position(|&byte| byte == b'\n').ok_or_else(damaged)?;
        let (line, rest) = (&rest[..end], &rest[end + 1..]);
        if line != settings.as_bytes() {
            let line = line.escape_ascii();
            return Err(refusal(format!("it was made with `{line}`, but this has `{settings}`")));
        }
        Self::of_body(rest).ok_or_else(damaged)
    }

    fn of_body(bytes: &'a [u8]) -> Option<Self> {
        let (sum, body) = bytes.split_first_chunk()?;
        let (code_sum, rest) = body.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (wasm, compiled) =
            rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let contents = Self { code_sum: u32::from_le_bytes(*code_sum), wasm, compiled };
        (crc32fast::hash(body) == u32::from_le_bytes(*sum)).then_some(contents)
    }
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::InvalidPrecompiled { reason: format!("{reason:#}") }
}
