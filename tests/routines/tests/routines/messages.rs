//! What is not supported is a compile error at the user's own line, which says what to write.
//!
//! In the files of `refused`, a comment `//~ text` marks each line that must have an error with that
//! text. No routine without such a line may have one, and each routine's first error must be its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const FILES: [&str; 2] = ["syntax", "types"];

/// Checks the files as a package of their own. Returns the file, the line and the text of each error.
fn errors() -> Vec<(String, usize, String)> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("refused");
    fs::create_dir_all(package.join("src/bin")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'refused'\nedition = '2024'\n[dependencies]\n\
         framebeat = {{ path = '{}', features = ['routines'] }}\n",
        here.join("../../executor").display()
    );
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(here.join("../../Cargo.lock"), package.join("Cargo.lock")).unwrap();
    for file in FILES.map(|name| format!("{name}.rs")) {
        fs::copy(here.join("refused").join(&file), package.join("src/bin").join(file)).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "check",
        "--offline",
        "--keep-going",
        "--message-format=json",
        "--target-dir=target",
    ]);
    let output = cargo.current_dir(package).output().unwrap();
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));

    let error = |line: &str| {
        let record: Value = serde_json::from_str(line).unwrap();
        let message = Some(&record["message"]).filter(|message| message["level"] == "error")?;
        let span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let (file, line) = (record["target"]["name"].as_str()?, span["line_start"].as_u64()?);
        Some((file.to_owned(), line as usize, message["rendered"].as_str()?.to_owned()))
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(error).collect()
}

#[test]
fn each_refusal_is_at_the_users_line_and_says_what_to_write() {
    let (errors, mut wrong) = (errors(), Vec::new());
    for name in FILES {
        let source = format!("{}/refused/{name}.rs", env!("CARGO_MANIFEST_DIR"));
        let mut first = 1;
        for case in fs::read_to_string(source).unwrap().split("\n\n") {
            let lines = first..first + case.lines().count();
            first = lines.end + 1;
            let mark = case
                .lines()
                .zip(lines.clone())
                .find_map(|(text, line)| Some((line, text.split_once("//~ ")?.1)));
            let found = errors.iter().find(|(file, line, _)| file == name && lines.contains(line));
            // The text of an error quotes the line, with its mark.
            let says =
                |text: &str, part: &str| text.replace(&format!("//~ {part}"), "").contains(part);
            match (mark, found) {
                (None, None) => {}
                (Some((line, part)), Some((_, at, text))) if line == *at && says(text, part) => {}
                _ => wrong.push(format!("{case}\nhas:\n{}", found.map_or("no error", |it| &it.2))),
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
