//! `promises CRATE.json` prints the promises that a crate's public API makes. The file is rustdoc's JSON.
//!
//! A promise is a line of text: an item with its whole signature, a trait that a type implements,
//! or a list that cannot grow without breaking a user. So a change that is only probably harmless,
//! such as a looser bound, fails too.

use std::collections::BTreeSet;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;
use rustdoc_types::{
    Attribute, Crate, FORMAT_VERSION, Id, Item, ItemEnum, StructKind, VariantKind,
};

fn main() -> Result<()> {
    let [_, path] = &Vec::from_iter(env::args())[..] else { bail!("usage: promises CRATE.json") };
    let promises = promises(path).with_context(|| format!("cannot read {path}"))?;
    promises.iter().for_each(|promise| println!("{promise}"));
    Ok(())
}

fn promises(path: &String) -> Result<BTreeSet<String>> {
    let krate: Crate = serde_json::from_slice(&fs::read(path)?)?;
    let format = krate.format_version;
    ensure!(format == FORMAT_VERSION, "update public-api and rustdoc-types to format {format}");
    let api = public_api::Builder::from_rustdoc_json(path).omit_blanket_impls(true).build()?;

    // Stable Rust cannot name these traits.
    let unstable_trait = Regex::new(r"core::marker::(Freeze|UnsafeUnpin|StructuralPartialEq) for")?;
    // Another crate shows the core's types by the private modules that define them.
    let private_path = Regex::new(r"\bframebeat::(?:[a-z_]+::)+([A-Z])")?;
    // A user cannot tell private fields with names from those without.
    let private_fields = Regex::new(r"^(pub struct .*?)\(_(, _)*\)")?;
    // An `async fn` is short for this.
    let gives_future =
        Regex::new(r"^pub fn (.*) -> impl core::future::future::Future<Output = (.*)>$")?;
    let is_core = krate.index[&krate.root].name.as_deref() == Some("framebeat");

    let mut promises = BTreeSet::new();
    for item in api.items() {
        let mut line = private_fields.replace(&item.to_string(), "$1").into_owned();
        if !is_core {
            line = private_path.replace_all(&line, "framebeat::$1").into_owned();
        }
        // A type may gain an automatic trait that it lacked.
        if line.contains(" !core::") || unstable_trait.is_match(&line) {
            continue;
        }
        if let Some(list) = krate.index.get(&item.id()).and_then(|item| closed_list(&krate, item)) {
            promises.insert(format!("{line} has exactly {list:?}"));
        }
        let as_async = gives_future.replace(&line, "pub async fn $1 -> $2");
        promises.insert(as_async.trim_end_matches(" -> ()").to_owned());
        promises.insert(line);
    }
    Ok(promises)
}

/// The names in `item`, if one more would break a user's match, literal, `impl` or glob import.
fn closed_list<'a>(krate: &'a Crate, item: &'a Item) -> Option<BTreeSet<&'a str>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    let members: Vec<Id> = match &item.inner {
        ItemEnum::Module(module) if item.name.as_deref() == Some("prelude") => module.items.clone(),
        ItemEnum::Enum(choice) => choice.variants.clone(),
        ItemEnum::Variant(variant) => match &variant.kind {
            VariantKind::Struct { fields, .. } => fields.clone(),
            _ => return None,
        },
        ItemEnum::Struct(record) => match &record.kind {
            StructKind::Plain { fields, has_stripped_fields: false } => fields.clone(),
            StructKind::Unit => Vec::new(),
            _ => return None,
        },
        ItemEnum::Trait(interface) => {
            interface.items.iter().copied().filter(|id| is_required(&krate.index[id])).collect()
        }
        _ => return None,
    };
    let name = |id| match &krate.index[&id] {
        Item { inner: ItemEnum::Use(import), .. } => import.name.as_str(),
        member => member.name.as_deref().unwrap_or_default(),
    };
    Some(members.into_iter().map(name).collect())
}

fn is_required(member: &Item) -> bool {
    match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    }
}
