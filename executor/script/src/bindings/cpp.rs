//! The C++ header.

use crate::host::Signature;
use crate::view::sealed::Kind;

use super::{escape, list};

const KEYWORDS: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case \
    catch char char8_t char16_t char32_t class co_await co_return co_yield compl concept const \
    const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum errno explicit export extern false float for friend goto if inline int \
    long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires return short signed sizeof static static_assert \
    static_cast std struct switch template this thread_local throw true try typedef typeid \
    typename union unsigned using virtual void volatile wchar_t while xor xor_eq";

pub(super) fn header(api: &str, signatures: &[Signature]) -> String {
    let (prelude, namespace) = (include_str!("prelude.hpp"), escape(api, KEYWORDS));
    let imports = String::from_iter(signatures.iter().map(|each| import(api, each)));
    let wrappers = String::from_iter(signatures.iter().map(wrapper));
    format!(
        "// Generated from the host's API `{api}`.\n#pragma once\n\n{prelude}\n\
         namespace {namespace} {{\nnamespace _imports {{\n{imports}}}\n{wrappers}}}\n"
    )
}

fn returns(signature: &Signature) -> &'static str {
    signature.returns.map_or("void", |names| names.cpp)
}

fn import(api: &str, signature: &Signature) -> String {
    let params = list(signature.params.iter().map(|(_, kind)| match kind {
        Kind::Value(names) => names.cpp.to_owned(),
        _ => "std::uint64_t".to_owned(),
    }));
    let (name, returns) = (&signature.name, returns(signature));
    let escaped = escape(name, KEYWORDS);
    format!("FRAMEBEAT_IMPORT(\"{api}\", \"{name}\") {returns} {escaped}({params});\n")
}

fn wrapper(signature: &Signature) -> String {
    let params = signature.params.iter().map(|(name, kind)| (escape(name, KEYWORDS), kind));
    let declared = list(params.clone().map(|(name, kind)| match kind {
        Kind::Value(names) => format!("{} {name}", names.cpp),
        Kind::Str => format!("std::string_view {name}"),
        Kind::Slice(names) => format!("std::span<const {}> {name}", names.cpp),
        Kind::SliceMut(names) => format!("std::span<{}> {name}", names.cpp),
    }));
    let passed = list(params.map(|(name, kind)| match kind {
        Kind::Value(_) => name,
        _ => format!("::framebeat::detail::view({name}.data(), {name}.size())"),
    }));
    let (name, returns) = (escape(&signature.name, KEYWORDS), returns(signature));
    format!(
        "\ninline {returns} {name}({declared}) {{\n    return _imports::{name}({passed});\n}}\n"
    )
}
