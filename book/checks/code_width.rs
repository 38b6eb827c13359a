//! No line that a code block shows is so long that the block scrolls sideways on a laptop.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// `layout.css` makes room for this many characters.
const WIDEST: usize = 100;

/// The lines that mdbook puts in place of `{{#include target}}`.
fn included(page: &Path, target: &str) -> Vec<String> {
    let (file, part) = target.split_once(':').unwrap_or((target, ""));
    let text = fs::read_to_string(page.with_file_name(file))
        .unwrap_or_else(|error| panic!("{} includes {file}: {error}", page.display()));
    let lines = text.lines().map(String::from);
    if part.starts_with(char::is_alphabetic) {
        let marks = |line: &str, mark| line.split_once(mark).is_some_and(|(_, n)| n.trim() == part);
        return (lines.skip_while(|line| !marks(line, "ANCHOR:")))
            .take_while(|line| !marks(line, "ANCHOR_END:"))
            .filter(|line| !line.contains("ANCHOR:") && !line.contains("ANCHOR_END:"))
            .collect();
    }
    let (first, last) = part.split_once(':').unwrap_or((part, part));
    lines.take(last.parse().unwrap_or(usize::MAX)).skip(first.parse().unwrap_or(1) - 1).collect()
}

fn shown_lines(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut shown, mut code, mut is_rust) = (Vec::new(), String::new(), false);
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                is_rust = matches!(kind, CodeBlockKind::Fenced(info) if info.starts_with("rust"));
                code.clear();
            }
            Event::Text(words) => code.push_str(&words),
            Event::End(TagEnd::CodeBlock) => {
                for line in code.lines() {
                    let line_start = line.trim_start();
                    if let Some(target) = line_start.strip_prefix("{{#include ") {
                        shown.extend(included(page, target.trim_end_matches(['}', ' '])));
                    } else if !(is_rust && line_start.starts_with("# ")) {
                        shown.push(line.to_owned());
                    }
                }
            }
            _ => {}
        }
    }
    shown
}

#[test]
fn no_line_of_code_is_too_wide_for_the_page() {
    let files = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension() == Some("md".as_ref()));
    let mut too_wide = String::new();
    for page in pages.chain(["../README.md".into()]) {
        for line in shown_lines(&page).iter().filter(|line| line.chars().count() > WIDEST) {
            too_wide += &format!("{}: {line}\n", page.display());
        }
    }
    assert!(too_wide.is_empty(), "these lines have more than {WIDEST} characters:\n{too_wide}");
}
