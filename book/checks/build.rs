//! Makes each page the documentation of an item, so that rustdoc runs its code.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let book = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pages = vec![book.join("../README.md")];
    for entry in fs::read_dir(book.join("src"))? {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    pages.retain(|page| cfg!(feature = "scripts") || !page.ends_with("scripts.md"));
    // framebeat-bevy runs this one, so that the book's tests need not build bevy.
    pages.retain(|page| !page.ends_with("bevy.md"));
    let item = |page: &PathBuf| {
        let name = page.file_stem().unwrap_or_default().to_string_lossy();
        format!("#[doc = include_str!({page:?})] mod r#{} {{}}\n", name.replace('-', "_"))
    };
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("pages.rs"), String::from_iter(pages.iter().map(item)))
}
