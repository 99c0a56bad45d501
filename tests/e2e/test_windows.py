"""The Windows build under wine, and the hook lines for Windows in PowerShell."""

import json
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from rig.wine import Wine

DECISION = "amounts are stored as whole cents"


def powershell(sandbox, line, payload):
    return sandbox.run(os.environ["E2E_PWSH"], "-NoProfile", "-NonInteractive", "-Command", line, stdin=payload)


def write_transcript(wine, project, session, prompt, reply):
    folder = wine.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", wine.path(project))
    folder.mkdir(parents=True, exist_ok=True)
    common = {"sessionId": session, "cwd": wine.path(project), "timestamp": "2026-01-05T10:00:00.000Z"}
    answer = {"role": "assistant", "content": [{"type": "text", "text": reply}]}
    records = [
        {"type": "user", "uuid": f"{session}-1", "message": {"role": "user", "content": prompt}},
        {"type": "assistant", "uuid": f"{session}-2", "parentUuid": f"{session}-1", "message": answer},
    ]
    transcript = folder / f"{session}.jsonl"
    transcript.write_text("".join(json.dumps(common | record) + "\n" for record in records))
    return {"session_id": session, "cwd": wine.path(project), "transcript_path": wine.path(transcript)}


# One test, since a prefix is slow to make.
def test_the_windows_build(sandbox):
    with closing(Wine(sandbox.root)) as wine:
        project = wine.home / "my project"
        (project / "src").mkdir(parents=True)
        (project / "src/money.rs").write_text("struct Cents(i64);\n")
        subprocess.run(["git", "init", "--quiet", project], check=True)
        assert "</context-ledger>" in wine.ledger(project, "demo")

        check_backfill_and_recall(wine, project)
        check_hooks_that_need_no_shell(wine, project)
        check_the_personal_lines_in_powershell(wine, project, sandbox)

        wine.ledger(project, "install", "--local")
        assert list(json.loads((wine.home / ".claude.json").read_text())["projects"]) == [
            wine.path(project).replace("\\", "/")
        ]
        for command in ("stats", "projects", "conversations"):
            assert "\\\\?\\" not in wine.ledger(project, command)


def check_backfill_and_recall(wine, project):
    write_transcript(wine, project, "old", "Why do we never round the totals?", "Auditors compare every cent.")
    assert json.loads(wine.ledger(project, "backfill", "--json"))["conversations"] == 1
    assert "Auditors compare every cent." in wine.ledger(project / "src", "recall", "what do auditors compare")


def check_hooks_that_need_no_shell(wine, project):
    assert "Self-check passed" in wine.ledger(project, "install", "--global")
    hooks = json.loads((wine.home / ".claude/settings.json").read_text())["hooks"]

    def fire(event, payload):
        handler = hooks[event][0]["hooks"][0]
        return wine.run(project, handler["command"].replace("/", "\\"), *handler["args"], stdin=json.dumps(payload))

    fire("Stop", write_transcript(wine, project, "one", "Store money", f"See src/money.rs:1\n\nDECISION: {DECISION}"))
    assert DECISION in fire("SessionStart", {"session_id": "two", "cwd": wine.path(project), "source": "startup"})
    assert "src/money.rs:1" in wine.ledger(project, "list", "--kind", "file_ref")
    assert json.loads(wine.ledger(project, "install", "--global", "--json"))["files"] == []


def check_the_personal_lines_in_powershell(wine, project, sandbox):
    """PowerShell runs on Linux here, so the Linux program stands where the line looks for the Windows one."""
    wine.ledger(project, "install", "--host", "codex", "--global")
    hooks = json.loads((wine.home / ".codex/hooks.json").read_text())["hooks"]
    line = hooks["SessionStart"][0]["hooks"][0]["command"].replace("C:", str(sandbox.root / "c"))
    payload = json.dumps({"session_id": "one", "cwd": str(sandbox.project), "source": "startup"})
    assert powershell(sandbox, line, payload) == ""

    program = sandbox.root / "c" / wine.programs.name / "context-ledger.exe"
    program.parent.mkdir(parents=True)
    program.symlink_to(Path(os.environ["E2E_BIN"]) / "context-ledger")
    sandbox.ledger("add", "decision", DECISION)
    assert DECISION in powershell(sandbox, line, payload)


@pytest.mark.parametrize(
    ("host", "file", "keys"),
    [
        ("codex", ".codex/hooks.json", ["SessionStart", 0, "hooks", 0, "commandWindows"]),
        ("copilot", ".github/hooks/context-ledger.json", ["sessionStart", 0, "powershell"]),
    ],
)
def test_an_install_committed_from_linux_serves_powershell(sandbox, host, file, keys):
    sandbox.ledger("install", "--host", host)
    line = json.loads((sandbox.project / file).read_text())["hooks"]
    for key in keys:
        line = line[key]
    payload = json.dumps({"session_id": "one", "sessionId": "one", "cwd": str(sandbox.project), "source": "startup"})
    powershell(sandbox, line, payload)
    assert f'"host":"{host}"' in sandbox.ledger("log")

    sandbox.env["PATH"] = "/usr/bin:/bin"
    assert powershell(sandbox, line, payload) == ""
