//! The files that a tool call reads or changes. The hosts name their tools differently, and give
//! them much the same arguments.

use super::json::{Object, Value};
use super::{Entry, authorship};
use crate::text;

const PATH_KEYS: [&str; 5] = [
    "file_path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "path",
];
const PATCH_KEYS: [&str; 4] = ["patchText", "patch", "input", "command"];
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];
/// Programs that show the files that they are given.
const READERS: [&str; 14] = [
    "awk",
    "bat",
    "cat",
    "diff",
    "get-content",
    "grep",
    "head",
    "less",
    "more",
    "nl",
    "rg",
    "sed",
    "tail",
    "type",
];
/// What follows is a script, and no plain use of a file.
const COMMAND_BYTES: usize = 4096;

/// What a call of the tool with this name does to files.
pub fn file_uses(tool: &str, input: Value) -> Vec<Entry> {
    let path = || Some(authorship::file_name(&path_in(&input.object())?));
    match tool.to_ascii_lowercase().as_str() {
        "read" | "read_file" | "view" => {
            Vec::from_iter(path().map(|path| Entry::FileRead { path, lines: None }))
        }
        "edit" | "multiedit" | "notebookedit" | "write" | "write_file" | "replace" | "create" => {
            Vec::from_iter(path().map(|path| Entry::FileEdited { path }))
        }
        "apply_patch" | "patch" => patched(input)
            .iter()
            .map(|path| Entry::FileEdited {
                path: authorship::file_name(path),
            })
            .collect(),
        "bash" | "shell" | "powershell" | "run_shell_command" => {
            shell_uses(&input.object().text("command").unwrap_or_default())
        }
        _ => Vec::new(),
    }
}

pub fn shell_uses(script: &str) -> Vec<Entry> {
    let entry = |(path, is_changed): (String, bool)| Entry::FileInShell {
        path: authorship::file_name(&path),
        is_changed,
    };
    in_shell(script).into_iter().map(entry).collect()
}

/// The files of a call of any tool.
pub fn files_of(input: Value) -> Vec<String> {
    if let Some(path) = path_in(&input.object()) {
        return vec![text::head(&path, COMMAND_BYTES).to_owned()];
    }
    let patched = patched(input);
    if patched.is_empty() {
        let script = input.object().text("command").unwrap_or_default();
        in_shell(&script)
            .into_iter()
            .map(|(path, _)| path)
            .collect()
    } else {
        patched
    }
}

fn path_in(input: &Object) -> Option<String> {
    PATH_KEYS.iter().find_map(|key| input.text(key))
}

/// A patch is the whole input, or one of its fields.
fn patched(input: Value) -> Vec<String> {
    let fields = input.object();
    let patch = PATCH_KEYS.iter().find_map(|key| fields.text(key));
    let named = |line: &str| {
        let path = PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it))?;
        Some(text::head(path.trim(), COMMAND_BYTES).to_owned())
    };
    let patch = patch.or_else(|| input.text()).unwrap_or_default();
    patch.lines().filter_map(named).collect()
}

/// The words of a shell command that may be files, each with whether the command would change it.
fn in_shell(script: &str) -> Vec<(String, bool)> {
    let mut script = text::head(script, COMMAND_BYTES).to_owned();
    if cfg!(windows) {
        script = script.replace('\\', "/");
    }
    let mut folder = String::new();
    let mut files = Vec::new();
    for command in simple_commands(&script) {
        if let [program, target] = &command[..]
            && program == "cd"
        {
            folder = format!("{}/", within(&folder, target));
        }
        let named = files_in(&command).into_iter();
        files.extend(named.map(|(path, is_changed)| (within(&folder, path), is_changed)));
    }
    files
}

fn within(folder: &str, path: &str) -> String {
    if std::path::Path::new(path).has_root() {
        path.to_owned()
    } else {
        format!("{folder}{path}")
    }
}

/// The words of each command of a list or a pipeline, up to the first here-document.
fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for line in script.lines() {
        let mut words = Vec::new();
        for word in shlex::Shlex::new(line) {
            if let "|" | "||" | "&&" | ";" = word.as_str() {
                commands.push(std::mem::take(&mut words));
            } else if let Some(last) = word.strip_suffix(';') {
                words.push(last.to_owned());
                commands.push(std::mem::take(&mut words));
            } else {
                words.push(word);
            }
        }
        commands.push(words);
        if line.contains("<<") {
            break;
        }
    }
    commands
}

fn files_in(command: &[String]) -> Vec<(&str, bool)> {
    let Some(program) = command.first().map(|name| name.to_lowercase()) else {
        return Vec::new();
    };
    let is_in_place = |word: &String| word.starts_with("-i") || word.starts_with("--in-place");
    let writes = program == "tee" || program == "sed" && command.iter().any(is_in_place);
    let takes_files = writes || READERS.contains(&program.as_str());
    let mut files = Vec::new();
    for (before, word) in command.iter().zip(&command[1..]) {
        let path = word.trim_start_matches('>');
        let is_target = matches!(before.as_str(), ">" | ">>") || path != word;
        if (is_target || takes_files) && !path.is_empty() && !path.starts_with(['-', '<', '&']) {
            files.push((path, is_target || writes));
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each path, after a `+` if it is changed.
    fn uses(tool: &str, input: &serde_json::Value) -> String {
        let call = json!({ "input": input }).to_string();
        let spelt = |entry| match entry {
            Entry::FileEdited { path }
            | Entry::FileInShell {
                path,
                is_changed: true,
            } => format!("+{path}"),
            Entry::FileRead { path, .. } | Entry::FileInShell { path, .. } => path,
            other => panic!("{other:?}"),
        };
        let entries = file_uses(tool, Object::parse(&call).unwrap().get("input"));
        Vec::from_iter(entries.into_iter().map(spelt)).join(" ")
    }

    #[test]
    fn a_patch_gives_its_files_in_each_hosts_form() {
        let patch = "*** Begin Patch\r\n*** Update File: a.rs\r\n*** Move to: b c.rs\n@@\n\
            +*** Add File: no.rs\n*** Add File: d.rs\n*** Delete File: e.rs\n*** End Patch";
        for (tool, input) in [
            ("apply_patch", json!(patch)),
            ("apply_patch", json!({ "input": patch })),
            ("apply_patch", json!({ "patch": patch })),
            ("patch", json!({ "patchText": patch })),
        ] {
            assert_eq!(uses(tool, &input), "+a.rs +b c.rs +d.rs +e.rs");
        }
    }

    #[test]
    fn a_shell_command_gives_the_words_that_may_be_its_files() {
        for (command, expected) in [
            ("cat a.rs 'b c.rs' | head -5", "a.rs b c.rs"),
            ("cd src && nl -ba a.rs; tail /x/b.rs", "src/a.rs /x/b.rs"),
            ("sed -i.bak s/a/b/ a.rs", "+s/a/b/ +a.rs"),
            ("cat > a.rs <<'E'\ncat b.rs\nE", "+a.rs"),
            ("echo hi >>log.txt", "+log.txt"),
            ("Get-Content a.rs", "a.rs"),
            ("curl -d a.rs example.com", ""),
            ("git commit -m 'cat a.rs'", ""),
        ] {
            assert_eq!(uses("Bash", &json!({ "command": command })), expected);
        }
    }
}
