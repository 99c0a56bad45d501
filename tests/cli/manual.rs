//! Runs every `console` block of the manual, each page in a home where the README's day has been
//! played. In an example's output, `…` stands for any text, and on a line of its own for any lines.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use regex::bytes::RegexBuilder;
use serde_json::json;

use crate::blame::commit_at;
use crate::support::{World, files_in, finish, notice};

const SESSION: &str = "7f3a9c1e-52d4-4b0a-9e61-0c8d2f5b7a10";
/// What the examples show for the day on which they are run.
const THE_DAY: &str = "2026-01-05";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let mut paths = files_in(&root().join("references"), "md");
    paths.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    let with_text = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        (path, text)
    };
    paths.into_iter().map(with_text).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// What one speaker says in a turn of the README's dialogue.
fn words_of(turn: &str, speaker: &str) -> String {
    let mut lines = turn.lines().skip_while(|line| !line.starts_with(speaker));
    let first = lines.next().unwrap()[speaker.len()..].trim();
    let rest = lines
        .take_while(|line| line.starts_with(' '))
        .map(str::trim);
    Vec::from_iter([first].into_iter().chain(rest)).join("\n")
}

fn empty_shop() -> World {
    let mut world = World::new();
    let (shop, programs) = (world.home.join("shop"), world.home.join("bin"));
    fs::rename(&world.project, &shop).unwrap();
    world.project = shop;
    fs::create_dir(&programs).unwrap();
    symlink(env!("CARGO_BIN_EXE_ledger"), programs.join("ledger")).unwrap();
    symlink(
        env!("CARGO_BIN_EXE_context-ledger"),
        programs.join("context-ledger"),
    )
    .unwrap();
    let git = finish(world.program("sh").args(["-c", "command -v git"]), b"").stdout;
    symlink(git.trim(), programs.join("git")).unwrap();
    world.set("PATH", &format!("{}:/usr/bin:/bin", programs.display()));
    world.set("TZ", "UTC");
    world.git(&["remote", "add", "origin", "https://example.com/shop.git"]);
    world
}

fn play_the_day(world: &World) {
    let script = world.write("my-status-line", "#!/bin/sh\necho shop\n");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    commit_at(world, 0, "Begin the shop");
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let dialogue = blocks(&readme, "text").next().unwrap();
    let chat = world.chat(SESSION);
    chat.start("startup");
    for (turn, minutes) in dialogue.split("\n\n").zip([9 * 60, 9 * 60 + 4]) {
        world.ticks.set(minutes * 60 - 10);
        let prompt = words_of(turn, "You:");
        chat.prompt(&prompt);
        chat.user(&prompt).edit("src/limiter.rs");
        if prompt.contains("commit") {
            world.ticks.set(minutes * 60);
            commit_at(world, minutes, "Limit the requests of each key");
        }
        chat.assistant_at(&words_of(turn, "Agent:"), 46_000);
        assert_eq!(
            notice(&chat.stop()),
            format!("Ledger: {}", words_of(turn, "Ledger:"))
        );
    }
}

/// A second machine, with a clone of the project and the same carried folder.
fn desktop_beside(laptop: &World) -> World {
    let desktop = empty_shop();
    desktop.git(&["pull", "-q", laptop.project.to_str().unwrap(), "main"]);
    symlink(laptop.home.join("Dropbox"), desktop.home.join("Dropbox")).unwrap();
    desktop
}

/// Its standard output and error, as a person would see them at home.
fn run(world: &World, command: &str, input: &str) -> String {
    let mut shell = world.program("sh");
    let ran = finish(
        shell.args(["-c", &format!("exec 2>&1; {command}")]),
        input.as_bytes(),
    );
    assert_eq!(ran.code, Some(0), "{command}\n{}", ran.stdout);
    let today = finish(world.program("date").arg("+%F"), b"").stdout;
    let shown = ran.stdout.replace(world.home.to_str().unwrap(), "~");
    shown.replace(today.trim(), THE_DAY)
}

fn is_shown_by(output: &str, example: &str) -> bool {
    let line = |line: &str| match line {
        "…" => "(.*\n)*".to_owned(),
        _ => Vec::from_iter(line.split('…').map(regex::escape)).join(".*") + " *\n",
    };
    let pattern = format!("^{}$", String::from_iter(example.lines().map(line)));
    RegexBuilder::new(&pattern)
        .build()
        .unwrap()
        .is_match(output.as_bytes())
}

/// Each command of a page with its machine and the output that the page shows.
fn examples(page: &str) -> Vec<(&str, &str, String)> {
    let mut all: Vec<(&str, &str, String)> = Vec::new();
    for line in blocks(page, "console").flat_map(str::lines) {
        match line.split_once("$ ") {
            Some((machine @ ("" | "laptop" | "desktop"), command)) => {
                all.push((machine, command, String::new()));
            }
            _ => all.last_mut().unwrap().2.extend([line, "\n"]),
        }
    }
    all
}

#[test]
fn each_example_prints_what_the_manual_shows() {
    let mut wrong = String::new();
    for (path, page) in pages()
        .iter()
        .filter(|(_, page)| page.contains("```console"))
    {
        let laptop = empty_shop();
        fs::create_dir(laptop.home.join("Dropbox")).unwrap();
        play_the_day(&laptop);
        let desktop = desktop_beside(&laptop);
        let payload = laptop.chat(SESSION).payload(json!({})).to_string();
        for (machine, command, example) in examples(page) {
            let output = match machine {
                "desktop" => run(&desktop, command, &laptop.ok(&["sync", "key"])),
                _ => run(&laptop, command, &payload),
            };
            if !is_shown_by(&output, &example) {
                wrong += &format!("\n>>> {}: {command}\n{output}", path.display());
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}<<<");
}

#[test]
fn the_example_of_each_command_runs() {
    const PREPARATION: &str = "ledger export > cards.jsonl; cat > payload.json; \
        cp ~/.claude/projects/*/*.jsonl conversation.jsonl; ln -s /bin/true ~/bin/xdg-open; \
        mkdir -p ~/.config/fish/completions ~/.local/share/man/man1 ~/Dropbox ~/old-name; \
        cd ~/old-name; ledger add note old";
    let page = fs::read_to_string(root().join("references/commands.md")).unwrap();
    let examples: Vec<_> = blocks(&page, "text")
        .filter_map(|it| it.split_once("# Example"))
        .collect();
    assert!(examples.len() > 40);
    for (_, example) in examples {
        let world = empty_shop();
        play_the_day(&world);
        run(
            &world,
            PREPARATION,
            &world.chat(SESSION).payload(json!({})).to_string(),
        );
        let command = match example.trim() {
            // These need a terminal and a long history, which their own tests have.
            "ledger browse" => "ledger browse 2>&1 | grep terminal",
            "ledger tune --apply" => "ledger tune --apply 2>&1 | grep -i digest",
            other => other,
        };
        run(&world, command, "");
    }
}

#[test]
fn no_example_of_ours_stands_in_a_block_that_is_not_run() {
    for (path, page) in pages() {
        let mut lines = blocks(&page, "sh").flat_map(str::lines);
        assert!(!lines.any(|it| it.starts_with("ledger")), "{path:?}");
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let links = page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split_once(')'));
        for (link, _) in links {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => fs::read_to_string(path.with_file_name(file)).expect(link),
            };
            let mut headings = target.lines().filter(|line| line.starts_with('#'));
            assert!(
                heading.is_empty() || headings.any(|it| anchor(it) == heading),
                "{path:?}: {link}"
            );
        }
    }
}
