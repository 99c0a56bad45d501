"""All the real clients behind one face, for the tests that hold for each."""

import itertools
import json
from pathlib import Path

from rig.claude import MODEL_200K, Claude, TerminalChat
from rig.claude_api import Call
from rig.client import Client, ScreenChat
from rig.codex import Codex
from rig.copilot import Copilot
from rig.gemini import Gemini
from rig.opencode import OpenCode, OpenCode1
from rig.sandbox import Sandbox
from rig.waiting import until

_numbers = itertools.count()


class ClaudeCode:
    """Claude Code with the methods of a `Client`."""

    name = "claude"
    skill_sign = "/"
    usable = 200_000

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.claude = Claude(sandbox)
        self.api = self.claude.api
        self.config = self.claude.config

    def install(self, *flags: str) -> None:
        self.claude.install("plain", *flags)

    def terminal(self, *args: str) -> TerminalChat:
        return self.claude.terminal("--allowedTools=Bash,Write,Agent", *args)

    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        again = ["--continue"] if resume else []
        return self.sandbox.run("claude", "--model", MODEL_200K, *again, "-p", prompt, stdin=stdin)

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def write(self, path: Path) -> Call:
        return Call("Write", {"file_path": str(path), "content": "cents\n"})

    def keep_going_once(self, prompt: str) -> None:
        hook = {"type": "command", "command": self.sandbox.blocking_once(prompt)}
        self.sandbox.write(".claude/settings.json", {"hooks": {"Stop": [{"hooks": [hook]}]}})

    def subagent(self, prompt: str) -> Call:
        return Call("Agent", {"description": "A job", "prompt": prompt, "run_in_background": False})

    def trust(self, folder: Path) -> None:
        state = json.loads((self.config / ".claude.json").read_text())
        state["projects"][str(folder)] = {"hasTrustDialogAccepted": True}
        self.sandbox.write(self.config / ".claude.json", state)

    def close(self) -> None:
        self.claude.close()


AnyClient = Client | ClaudeCode
AnyChat = ScreenChat | TerminalChat
EVERY_CLIENT = [ClaudeCode, Codex, Gemini, Copilot, OpenCode, OpenCode1]


def type_command(client: AnyClient, chat: AnyChat, words: str) -> None:
    """Types `/ledger WORDS` in the host's form, and waits for the end of that turn."""
    reply = f"Command {next(_numbers)} ends here."
    client.api.on("", reply)
    chat.send(f"{client.skill_sign}ledger {words}")
    chat.wait_for_reply(reply)


def wait_for_texts(client: AnyClient, chat: AnyChat, expected: list[str], *filters: str) -> None:
    """Waits until `ledger list` gives these texts. A hook can run after the screen shows the turn's end."""

    def listed() -> list[str]:
        return [card["text"] for card in client.sandbox.ledger_json("list", *filters)]

    until(lambda: listed() == expected, f"the cards {expected}", lambda: f"{listed()}\n{chat.evidence()}", 20)
