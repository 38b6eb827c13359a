//! The patch has this crate's source, and a manifest of its own.

const OWN: &str = include_str!("../../Cargo.toml");
const PATCH: &str = include_str!("../../patch/Cargo.toml");

/// The entries of a table, but for the two dependencies that the manifests find in different places.
fn table<'a>(manifest: &'a str, name: &str) -> Vec<&'a str> {
    let lines = manifest.lines().skip_while(|line| *line != name).skip(1);
    let differs =
        |line: &str| ["#", "framebeat =", "real-tokio ="].iter().any(|it| line.starts_with(it));
    lines.take_while(|line| !line.is_empty()).filter(|line| !differs(line)).collect()
}

#[test]
fn the_patch_has_the_same_features_and_dependencies() {
    for name in ["[features]", "[dependencies]"] {
        assert!(!table(OWN, name).is_empty());
        assert_eq!(table(PATCH, name), table(OWN, name));
    }
}
