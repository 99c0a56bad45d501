//! Rules about the source itself, so that the design cannot drift unnoticed.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::bytes::RegexBuilder;

/// Each source file's top module, and its text without its tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut open, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
            let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap()).file_stem().unwrap();
            let code = fs::read_to_string(&path).unwrap().split("#[cfg(test)]\nmod tests").next().unwrap().to_owned();
            sources.push((top.to_str().unwrap().to_owned(), path.clone(), code));
        }
    }
    sources
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let regex = RegexBuilder::new(pattern).unicode(false).build().unwrap();
    regex.captures_iter(text.as_bytes()).map(|hit| String::from_utf8_lossy(&hit[1]).into_owned()).collect()
}

#[test]
fn a_module_imports_only_from_its_own_layer_and_those_above() {
    let groups = include_str!("../../src/lib.rs").split("\n\n").map(|group| captures(r"(?m)^mod (\w+);", group));
    let layers: HashMap<_, _> =
        groups.enumerate().flat_map(|(layer, names)| names.into_iter().map(move |name| (name, layer))).collect();
    assert!(layers["card"] < layers["host"] && layers["store"] < layers["hook"]);
    for (module, path, code) in sources().iter().filter(|(module, ..)| layers.contains_key(module)) {
        let named = captures(r"crate::(\w+|\{[^}]*\})", code).join(" ");
        for used in named.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|used| layers.contains_key(*used)) {
            assert!(layers[used] <= layers[module], "{} imports {used}", path.display());
        }
    }
}

#[test]
fn only_the_host_modules_name_a_host_and_only_the_store_speaks_sql() {
    for (module, path, code) in sources() {
        assert!(
            module == "host" || captures("(?i)(claude|codex|gemini|anthropic)", &code).is_empty(),
            "{}",
            path.display()
        );
        assert!(module == "store" || !code.contains("rusqlite"), "{}", path.display());
    }
}
