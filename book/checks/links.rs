//! Every link between files leads to a file, and to a heading if it names one.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Page {
    links: Vec<String>,
    anchors: Vec<String>,
}

fn read(path: &Path) -> Page {
    let text = fs::read_to_string(path).unwrap();
    let (mut page, mut heading) = (Page::default(), None);
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                page.links.push(dest_url.into_string());
            }
            Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
            Event::Text(words) | Event::Code(words) => {
                heading.iter_mut().for_each(|heading| heading.push_str(&words));
            }
            Event::End(TagEnd::Heading(_)) => page.anchors.extend(heading.take().map(anchor)),
            _ => {}
        }
    }
    page
}

fn anchor(heading: String) -> String {
    let spaced = heading.to_lowercase().replace(' ', "-");
    spaced.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

fn book_pages() -> Vec<PathBuf> {
    let files = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension() == Some("md".as_ref())).collect()
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, heading) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.into() } else { from.with_file_name(file) };
    target.exists() && (heading.is_empty() || read(&target).anchors.iter().any(|a| a == heading))
}

#[test]
fn no_link_is_broken() {
    let mut broken = Vec::new();
    for path in book_pages().into_iter().chain(["../README.md".into()]) {
        let local = read(&path).links.into_iter().filter(|link| !link.contains("://"));
        let dead = local.filter(|link| !leads_somewhere(&path, link));
        broken.extend(dead.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_summary_lists_every_page() {
    let listed = read("src/SUMMARY.md".as_ref()).links;
    let names = book_pages().into_iter().map(|page| page.file_name().unwrap().to_owned());
    let missing = Vec::from_iter(
        names.filter(|name| name != "SUMMARY.md" && !listed.iter().any(|link| name == &**link)),
    );
    assert!(missing.is_empty(), "{missing:?}");
}

/// rustdoc skips such a block, so it must come from a file that cargo builds.
#[test]
fn each_ignored_block_of_code_is_included_from_a_program() {
    for path in book_pages() {
        let text = fs::read_to_string(&path).unwrap().replace('\r', "");
        for block in text.split("```rust,ignore\n").skip(1) {
            let include = block.strip_prefix("{{#include ").and_then(|rest| rest.split_once("}}"));
            let (target, _) =
                include.unwrap_or_else(|| panic!("{} has unchecked code", path.display()));
            let (file, anchor) = target.split_once(':').unwrap_or((target, ""));
            let program = fs::read_to_string(path.with_file_name(file)).unwrap();
            assert!(
                !anchor.starts_with(char::is_alphabetic)
                    || program.contains(&format!("ANCHOR: {anchor}")),
                "{target}"
            );
        }
    }
}
