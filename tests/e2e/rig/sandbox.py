"""A scratch home with one git project in it, and an environment that knows nothing else."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from rig.waiting import PATIENCE


def client_modules(name: str) -> Path:
    """The `node_modules` of a client in clients.txt."""
    return Path(os.environ["E2E_CLIENTS"]) / name / "node_modules"


class Sandbox:
    def __init__(self, root: Path, *, with_ledger: bool = True) -> None:
        self.root = root
        self.home = root / "home"
        self.project = self.home / "project"
        self.bin = root / "bin"
        for folder in (self.project, self.bin, root / "tmp"):
            folder.mkdir(mode=0o700, parents=True)
        if node := shutil.which("node"):
            self.link("node", Path(node))
        ledger = [os.environ["E2E_BIN"]] if with_ledger else []
        self.env = {
            "PATH": os.pathsep.join([str(self.bin), *ledger, "/usr/bin", "/bin"]),
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TMPDIR": str(root / "tmp"),
            "XDG_RUNTIME_DIR": str(root / "tmp"),
        }
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.write("README.md", "A project for one test.\n")
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.run("git", "add", ".")
        self.run("git", "commit", "--quiet", "--message=Start")

    def link(self, name: str, program: Path) -> None:
        """Puts a program first on the PATH."""
        (self.bin / name).symlink_to(program)

    def write(self, path: str | Path, content: str | dict[str, Any]) -> Path:
        """Writes text or JSON. A relative path lies in the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        return file

    def run(self, *argv: str, stdin: str = "") -> str:
        """Runs a command in the project and returns its output. It must succeed."""
        done = subprocess.run(
            argv, input=stdin, env=self.env, cwd=self.project, capture_output=True, text=True, timeout=PATIENCE
        )
        if done.returncode:
            raise AssertionError(f"{argv} exited with {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def blocking_once(self, reason: str) -> str:
        """The command of another tool's hook, which keeps one turn going."""
        answer = json.dumps({"decision": "block", "reason": reason})
        return f"mkdir {self.root}/has-blocked 2>/dev/null && echo '{answer}'; exit 0"

    def is_running(self, *args: str) -> bool:
        """Whether a process in the project has these arguments."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() == self.project and "\0".join(args) in (
                    process / "cmdline"
                ).read_text():
                    return True
        return False

    def ledger(self, *args: str) -> str:
        return self.run("ledger", *args)

    def ledger_folder(self) -> Path:
        """Where the project's ledger lies."""
        (here,) = (row for row in self.ledger_json("projects") if row["status"] == "here")
        return Path(here["database"]).parent

    def ledger_json(self, *args: str) -> Any:
        return json.loads(self.ledger(*args, "--json"))
