#!/usr/bin/env python3
"""compare_release.py OLD NEW TRANSCRIPTS: does NEW open whole what the release OLD has stored?

OLD harvests a folder of Claude Code transcripts, changes and forgets some cards, and makes a backup if it can. NEW then
has to print the same `list --all`, `why`, `show` and `conversations`: from the ledger, from the ledger after being
killed at several points of the migration, and from the backup.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

MARKED = "CONSTRAINT: only mysql\nDECISION: use tabs\nTODO: write the tests\nNOTE: a passing note\nNOTE: a secret note"
KILLS = 12
# Today's rules decide whether a digest would hold a card, and take a conversation's title and last branch from its
# transcript.
UNSTORED = {"hot", "reason", "title"}


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = folder / "project/.git/context-ledger"
        subprocess.run(["git", "init", "-q", "-b", "main", folder / "project"], check=True)

    def start(self, program: Path, *words: str) -> "subprocess.Popen[str]":
        env = {"HOME": str(self.folder), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        pipe = subprocess.PIPE
        command = [str(program), *words, "--json"]
        return subprocess.Popen(command, cwd=self.folder / "project", env=env, stdout=pipe, stderr=pipe, text=True)

    def run(self, program: Path, *words: str) -> Any:
        """None if the program has no such command."""
        child = self.start(program, *words)
        out, err = child.communicate()
        if child.returncode == 2:
            return None
        if child.returncode != 0:
            raise SystemExit(f"{words}: {err}")
        return json.loads(out)

    def reset(self, saved: Path | None) -> None:
        for folder in (self.state, self.folder / ".local"):
            shutil.rmtree(folder, ignore_errors=True)
        if saved:
            shutil.copytree(saved, self.state)

    def version(self) -> int:
        with closing(sqlite3.connect(self.state / "ledger.db")) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])


def fill(home: Home, old: Path, transcripts: Path) -> None:
    home.run(old, "harvest", *map(str, sorted(transcripts.glob("*.jsonl"))))
    turns = [("assistant", MARKED), ("user", MARKED), ("assistant", "RETIRE: use tabs\nDONE: write the tests")]
    marked = home.folder / "marked.jsonl"
    with marked.open("w") as file:
        for number, (role, text) in enumerate(turns):
            record = {"type": role, "uuid": f"u{number}", "sessionId": "marked", "message": {"content": text}}
            print(json.dumps({**record, "timestamp": f"2026-06-01T00:00:0{number}Z"}), file=file)
    home.run(old, "harvest", str(marked))
    ids = {card["text"]: str(card["id"]) for card in home.run(old, "list", "--all")}
    for words in (
        ("edit", ids["only mysql"], "only postgres"),
        ("add", "decision", f"use spaces (replaces #{ids['use tabs']})", "--pin"),
        ("add", "note", "from the web", "--untrusted"),
        ("retire", ids["a passing note"]),
        ("restore", ids["write the tests"]),
        ("pin", "3"),
        ("unpin", "3"),
        ("forget", ids["a secret note"]),
        ("forget", "7"),
        ("forget", "--text", "README"),
    ):
        home.run(old, *words)


def answers(home: Home, program: Path, like: dict[str, Any] | None) -> dict[str, Any]:
    """What the commands print, by command. With `like`, only the commands that it has."""
    if like:
        return {command: home.run(program, *command.split(" ")) for command in like}
    cards = home.run(program, "list", "--all")
    talks = home.run(program, "conversations", "--limit", "999") or []
    commands = ["list --all", "conversations --limit 999", *(f"show {talk['id']}" for talk in talks)]
    commands += [f"{verb} {card['id']}" for card in cards for verb in ("why", "show")]
    found = {command: home.run(program, *command.split(" ")) for command in commands}
    return {command: answer for command, answer in found.items() if answer is not None}


def differences(old: Any, new: Any, path: str) -> list[str]:
    """A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        stored = [key for key in old if key not in UNSTORED and (key != "branch" or "branches" not in new)]
        return [found for key in stored for found in differences(old[key], new.get(key), f"{path}/{key}")]
    if path.endswith("/history"):
        # Each `why` is itself a step of the history.
        old, new = ([step for step in steps if step["change"] != "looked_up"] for steps in (old, new))
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for at, item in enumerate(old) for found in differences(item, new[at], f"{path}/{at}")]
    return [] if old == new else [f"{path}: {old!r:.80} against {new!r:.80}"]


def main(old: Path, new: Path, transcripts: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        home, saved, backup = Home(Path(folder)), Path(folder, "saved"), f"{folder}/backup"
        fill(home, old, transcripts)
        has_backup = home.run(old, "backup", backup) is not None
        shutil.copytree(home.state, saved)
        expected = answers(home, old, None)
        version = home.version()
        failures = 0

        def compare(name: str, like: dict[str, Any]) -> None:
            nonlocal failures
            found = differences(like, answers(home, new, like), "")
            print(f"{name}: {len(like)} commands, {len(found)} differences", *found[:8], sep="\n  ")
            failures += len(found)

        home.reset(saved)
        started = time.monotonic()
        home.run(new, "list", "--pinned")
        seconds = time.monotonic() - started
        compare("migrated", expected)
        midway = 0
        home.reset(saved)
        for kill in range(1, KILLS):
            child = home.start(new, "list")
            time.sleep(seconds * kill / KILLS / 1.5)
            child.kill()
            child.communicate()
            midway += (home.state / "ledger.db-journal").exists() and home.version() == version
        compare(f"killed midway {midway} times", expected)
        for kill in range(1, KILLS):
            child = home.start(new, "backfill")
            time.sleep(0.005 * kill)
            child.kill()
            child.communicate()
        home.run(new, "backfill")
        failures += home.state.exists()
        compare("moved to the data folder", expected)
        if has_backup:
            home.reset(None)
            home.run(new, "backup", "--restore", backup)
            compare("restored", expected)
            home.reset(saved)
            home.run(new, "backup", "--restore", backup)
            compare("restored into itself", expected)
        return int(failures > 0 or midway == 0)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    sys.exit(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
