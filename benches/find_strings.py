#!/usr/bin/env python3
"""find_strings.py LEDGER HISTORY...: how often does `recall` put first the one message that holds a string?

A HISTORY is a folder of one project's Claude Code transcripts. Each identifier, version, path and hash that exactly one
archived message holds is asked for as it is written there.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SORTS = {
    "snake_case": r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b",
    "camelCase": r"\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+\b",
    "kebab-case": r"(?<![\w./-])[a-z][a-z0-9]*(?:-[a-z0-9]+)+(?![\w/-])",
    "version": r"(?<![\w.])v?\d+\.\d+\.\d+(?!\.?\w)",
    "path": r"(?<![\w./-])(?:[\w.-]+/)+[\w-]+(?:\.\w+)+",
    "hash": r"\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,40}\b",
}


def run(program: Path, home: Path, *words: str) -> Any:
    env = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    command = [str(program), words[0], "--json", *words[1:]]
    return json.loads(subprocess.run(command, cwd=home / "project", env=env, capture_output=True, check=True).stdout)


def archived(program: Path, home: Path) -> dict[str, str]:
    conversations = run(program, home, "conversations", "--limit", "100000")
    shown = (run(program, home, "show", conversation["id"]) for conversation in conversations)
    return {message["id"]: message["text"] for each in shown for message in each}


def lone_strings(messages: dict[str, str]) -> list[tuple[str, str, str]]:
    """The sort, the string and the message's id."""
    found = []
    for sort, pattern in SORTS.items():
        holders = defaultdict(set)
        for name, text in messages.items():
            for string in re.findall(pattern, text):
                holders[string].add(name)
        for string, (name, *others) in holders.items():
            if not others and sum(string in text for text in messages.values()) == 1:
                found.append((sort, string, name))
    return found


def score(program: Path, history: Path, home: Path) -> list[tuple[str, bool]]:
    subprocess.run(["git", "init", "-q", home / "project"], check=True)
    run(program, home, "harvest", *map(str, sorted(history.glob("*.jsonl"))))

    def is_first(lone: tuple[str, str, str]) -> tuple[str, bool]:
        sort, string, name = lone
        is_found = [hit["id"] for hit in run(program, home, "recall", "--limit", "1", "--", string)] == [name]
        if not is_found:
            print(f"missed {string} in {history.name} {name}", file=sys.stderr)
        return sort, is_found

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(is_first, lone_strings(archived(program, home))))


def main() -> None:
    program, *histories = (Path(argument).resolve() for argument in sys.argv[1:])
    results: Counter[tuple[str, bool]] = Counter()
    for history in histories:
        with tempfile.TemporaryDirectory() as home:
            results.update(score(program, history, Path(home)))
    for sort in SORTS:
        print(f"{sort:<12}{results[sort, True]} of {results[sort, True] + results[sort, False]}")


if __name__ == "__main__":
    main()
