//! The Rust module.

use crate::host::Signature;
use crate::view::sealed::Kind;

use super::{escape, list};

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

pub(super) fn module(api: &str, signatures: &[Signature]) -> String {
    let prelude = include_str!("prelude.rs.in");
    let functions = String::from_iter(signatures.iter().map(|each| function(api, each)));
    format!("// Generated from the host's API `{api}`.\n\n{prelude}{functions}")
}

fn function(api: &str, signature: &Signature) -> String {
    let params = signature.params.iter().map(|(name, kind)| (escape(name, KEYWORDS), kind));
    let imported = list(params.clone().map(|(name, kind)| match kind {
        Kind::Value(names) => format!("{name}: {}", names.rust),
        _ => format!("{name}: u64"),
    }));
    let declared = list(params.clone().map(|(name, kind)| match kind {
        Kind::Value(names) => format!("{name}: {}", names.rust),
        Kind::Str => format!("{name}: &str"),
        Kind::Slice(names) => format!("{name}: &[{}]", names.rust),
        Kind::SliceMut(names) => format!("{name}: &mut [{}]", names.rust),
    }));
    let passed = list(params.map(|(name, kind)| match kind {
        Kind::Value(_) => name,
        Kind::SliceMut(_) => format!("framebeat::view({name}.as_mut_ptr(), {name}.len())"),
        _ => format!("framebeat::view({name}.as_ptr(), {name}.len())"),
    }));
    let (name, escaped) = (&signature.name, escape(&signature.name, KEYWORDS));
    let returns = signature.returns.map(|names| format!(" -> {}", names.rust)).unwrap_or_default();
    format!(
        r#"
#[allow(dead_code, non_snake_case, clippy::too_many_arguments)]
#[inline]
pub fn {escaped}({declared}){returns} {{
    #[link(wasm_import_module = "{api}")]
    unsafe extern "C" {{
        #[link_name = "{name}"]
        fn _import({imported}){returns};
    }}
    // SAFETY: the host reads and writes only what it is passed, and only during the call.
    unsafe {{ _import({passed}) }}
}}
"#
    )
}
