//! Rules about the source itself, so that the design cannot drift unnoticed.

use std::fs;
use std::path::{Path, PathBuf};

use regex::bytes::RegexBuilder;

/// A module imports only from those before it.
const IMPORT_ORDER: [&str; 25] = [
    "text",
    "time",
    "error",
    "named",
    "card",
    "event",
    "tombstone",
    "environment",
    "files",
    "host",
    "transcript",
    "config",
    "harvest",
    "digest",
    "rank",
    "window",
    "project",
    "store",
    "install",
    "ledger",
    "browse",
    "report",
    "mcp",
    "hook",
    "cli",
];
/// An error can name a card, and a card's id can fail to parse.
const IMPORT_EXCEPTION: (&str, &str) = ("error", "card");
const WITHOUT_IO: [&str; 8] = [
    "text",
    "event",
    "tombstone",
    "config",
    "harvest",
    "digest",
    "rank",
    "window",
];

/// Each source file's top module, and its text without its tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut open, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(
                fs::read_dir(&path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("tests.rs")
        {
            let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap())
                .file_stem()
                .unwrap();
            let code = fs::read_to_string(&path)
                .unwrap()
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .to_owned();
            sources.push((top.to_str().unwrap().to_owned(), path.clone(), code));
        }
    }
    sources
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let regex = RegexBuilder::new(pattern).unicode(false).build().unwrap();
    regex
        .captures_iter(text.as_bytes())
        .map(|hit| String::from_utf8_lossy(&hit[1]).into_owned())
        .collect()
}

/// The top modules that a piece of code names.
fn imports(code: &str) -> Vec<&'static str> {
    let named = captures(r"crate::(\w+|\{[^}]*\})", code).join(" ");
    let words: Vec<_> = named
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    IMPORT_ORDER
        .into_iter()
        .filter(|module| words.contains(module))
        .collect()
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let place = |module: &str| IMPORT_ORDER.iter().position(|known| *known == module);
    for (module, path, code) in sources() {
        if ["lib", "bin", "fuzzing"].contains(&module.as_str()) {
            continue;
        }
        assert!(place(&module).is_some(), "{module} is not in the list");
        for used in imports(&code) {
            let is_allowed =
                place(used) <= place(&module) || (module.as_str(), used) == IMPORT_EXCEPTION;
            assert!(is_allowed, "{} imports {used}", path.display());
        }
    }
}

#[test]
fn only_the_ledger_names_the_store() {
    for (module, path, code) in sources() {
        let may = module == "ledger" || module == "store";
        assert!(
            may || !imports(&code).contains(&"store"),
            "{}",
            path.display()
        );
    }
}

#[test]
fn the_rules_do_no_io() {
    for (module, path, code) in sources() {
        if WITHOUT_IO.contains(&module.as_str()) {
            let found = captures(r"(std::(?:\{[^}]*)?\b(?:fs|process)\b|crate::files)", &code);
            assert!(found.is_empty(), "{} uses {found:?}", path.display());
        }
    }
}

#[test]
fn only_the_host_modules_name_a_host_and_only_the_store_speaks_sql() {
    for (module, path, code) in sources() {
        assert!(
            module == "host"
                || captures(
                    "(?i)(claude|codex|gemini|anthropic|copilot|opencode)",
                    &code
                )
                .is_empty(),
            "{}",
            path.display()
        );
        assert!(
            // Those files read the client's own database.
            module == "store"
                || path.ends_with("opencode/database.rs")
                || path.ends_with("opencode/connection.rs")
                || !code.contains("rusqlite"),
            "{}",
            path.display()
        );
    }
}
