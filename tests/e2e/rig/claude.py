"""The real Claude Code client in a sandbox, in the terminal or with `-p`."""

import itertools
import json
import platform
import re
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from rig.claude_api import DEFAULT_TOKENS, Api, Call, Json, Request, Step
from rig.sandbox import Sandbox, client_modules
from rig.terminal import Terminal
from rig.waiting import PATIENCE, until

KEY = "sk-ant-dummy-00000000000000000000"
# A 200k model that the client compacts at 167k, and a 1M model of which it uses 400k.
MODEL_200K = "claude-sonnet-4-6"
MODEL_1M = "claude-opus-5-6"

DIALOG_SECONDS = 0.7

Setup = Literal["plain", "plugin", "both"]

_numbers = itertools.count()


def mcp_tool(setup: Setup, name: str) -> str:
    """The client's name for a tool of ours. It drops the plugin's server if a plain one has the same command."""
    return f"mcp__plugin_context-ledger_ledger__{name}" if setup == "plugin" else f"mcp__context-ledger__{name}"


def _program(old: bool) -> Path:
    if old:
        return client_modules("claude-old") / "@anthropic-ai/claude-code/cli.js"
    processor = "arm64" if platform.machine() == "aarch64" else "x64"
    return client_modules("claude") / f"@anthropic-ai/claude-code-linux-{processor}/claude"


class Claude:
    """One person's client: its settings, its mock API and its conversations."""

    def __init__(self, sandbox: Sandbox, *, old: bool = False) -> None:
        self.sandbox = sandbox
        self.api = Api()
        self.config = sandbox.home / ".claude"
        self._old = old
        self._chats: list[Chat] = []
        sandbox.link("claude", _program(old))
        sandbox.env |= {
            "CLAUDE_CONFIG_DIR": str(self.config),
            "CLAUDE_CODE_TMPDIR": sandbox.env["TMPDIR"],
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        # The answers of a first run.
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(sandbox.project): {"hasTrustDialogAccepted": True}},
        }
        sandbox.write(self.config / ".claude.json", state)
        self.configure()

    def configure(self, **settings: object) -> None:
        """Writes the person's own settings. They have agreed to the project's MCP servers."""
        self.sandbox.write(self.config / "settings.json", {"enableAllProjectMcpServers": True, **settings})

    def install(self, setup: Setup, *flags: str) -> None:
        """Sets the client up as a person does, with the real installer."""
        if setup != "plugin":
            self.sandbox.ledger("install", *flags)
        if setup != "plain":
            self.sandbox.ledger("install", "--plugin", *flags)

    def _argv(self, args: tuple[str, ...], model: str) -> list[str]:
        log = self.sandbox.root / f"client-{len(self._chats)}.log"
        asks = "default" if self._old else "manual"
        return ["claude", "--model", model, "--permission-mode", asks, "--debug-file", str(log), *args]

    def terminal(self, *args: str, model: str = MODEL_200K) -> "TerminalChat":
        chat = TerminalChat(self, self._argv(args, model))
        self._chats.append(chat)
        chat.wait_until_idle()
        return chat

    def approve_plan(self, chat: "TerminalChat", prompt: str, plan: str) -> None:
        """Has the model plan in a chat that is in plan mode, and approves that with a cleared context."""
        held = self.api.on(prompt, held=True)
        chat.send(prompt)
        file = re.findall(r"\S+/plans/\S+\.md", chat.reach(held).text)[0]
        self.sandbox.write(Path(file), plan)
        held.blocks = (Call("ExitPlanMode", {}),)
        begun = self.api.on("Implement the following plan", "Begun.")
        held.released.set()
        chat.see("clear context")
        chat.terminal.press_until("Enter", "Begun.")
        chat.reach(begun)
        chat.wait_for_reply("Begun.")

    def headless(self, *args: str, model: str = MODEL_200K) -> "HeadlessChat":
        chat = HeadlessChat(self, self._argv(args, model))
        self._chats.append(chat)
        return chat

    def close(self) -> None:
        for chat in self._chats:
            chat.close()
        self.api.close()


class Chat(ABC):
    """A running client."""

    def __init__(self, api: Api) -> None:
        self.api = api

    @abstractmethod
    def send(self, text: str) -> None:
        """Sends a prompt or a slash command."""

    @abstractmethod
    def output(self) -> str:
        """What the person can see."""

    @abstractmethod
    def wait_for_reply(self, reply: str) -> None:
        """Waits until the turn that gives this reply has ended."""

    @abstractmethod
    def compact(self) -> None: ...

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def evidence(self) -> str:
        return f"{self.api.story()}\n--- output:\n{self.output()}"

    def reach(self, step: Step) -> Request:
        """Waits for the request that a scripted step answers."""
        return until(lambda: step.request, f"a request with {step.cue!r}", self.evidence)

    def turn(self, prompt: str, *calls: Call, reply: str = "", tokens: int = DEFAULT_TOKENS, cue: str = "") -> Request:
        """Plays a whole turn, in which the model makes the calls one by one. Returns its last request."""
        last = f"Reply {next(_numbers)} ends here."
        cues: list[str | Call] = [cue or prompt, *calls]
        for before, call in zip(cues, calls, strict=False):
            self.api.on(before, call, tokens=tokens)
        step = self.api.on(cues[-1], f"{reply}\n\n{last}".strip(), tokens=tokens)
        self.send(prompt)
        request = self.reach(step)
        self.wait_for_reply(last)
        return request


class HeadlessChat(Chat):
    def __init__(self, claude: Claude, argv: list[str]) -> None:
        super().__init__(claude.api)
        self.events: list[Json] = []
        self._sent = 0
        self._process = subprocess.Popen(
            [*argv, "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"],
            env=claude.sandbox.env,
            cwd=claude.sandbox.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self.events.append(json.loads(line))

    def send(self, text: str) -> None:
        self._sent += 1
        message = {"type": "user", "message": {"role": "user", "content": text}}
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def output(self) -> str:
        return "\n".join(json.dumps(event)[:400] for event in self.events[-12:])

    def _wait_for_results(self) -> None:
        def all_answered() -> bool:
            return sum(event["type"] == "result" for event in self.events) >= self._sent

        until(all_answered, "the end of the turn", self.evidence)

    def wait_for_reply(self, reply: str) -> None:
        self._wait_for_results()

    def compact(self) -> None:
        self.send("/compact")
        self._wait_for_results()

    def clear(self) -> None:
        self.send("/clear")
        self._wait_for_results()

    def close(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()


class TerminalChat(Chat):
    PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
    RULE = "\N{BOX DRAWINGS LIGHT HORIZONTAL}" * 20
    DONE = "\N{MIDDLE DOT} done "

    def __init__(self, claude: Claude, argv: list[str]) -> None:
        super().__init__(claude.api)
        # In a wider window the client opens a second pane after an edit.
        self.terminal = Terminal(claude.sandbox, *argv, columns=100)

    def output(self) -> str:
        return self.terminal.screen()

    def see(self, text: str) -> None:
        until(lambda: self.terminal.shows(text), f"{text!r} on the screen", self.evidence)

    def draft(self) -> str | None:
        """The text in the prompt box, which stands between the last two rules, or None while there is no box."""
        lines = self.output().splitlines()
        rules = [number for number, line in enumerate(lines) if line.startswith(self.RULE)]
        box = " ".join(lines[rules[-2] + 1 : rules[-1]]) if len(rules) > 1 else ""
        return " ".join(box.removeprefix(self.PROMPT).split()) if box.startswith(self.PROMPT) else None

    def footer(self) -> str:
        """The lines under the prompt box."""
        return self.output().rpartition(self.RULE)[2]

    def wait_until_idle(self) -> None:
        until(lambda: self.draft() is not None and not self.terminal.shows("esc to interrupt"), "idle", self.evidence)

    def type(self, text: str) -> None:
        """Types without Enter. Line by line, since the client takes a burst of lines for a paste."""
        for number, line in enumerate(text.split("\n")):
            if number:
                self.terminal.press("C-j")
            self.terminal.type(line)
            self.wait_for_draft(line)

    def wait_for_draft(self, text: str) -> None:
        until(lambda: text in (self.draft() or ""), f"{text!r} in the prompt box", self.evidence)

    def send(self, text: str) -> None:
        self.type(text)
        self.terminal.press("Enter")

    def wait_for_reply(self, reply: str) -> None:
        def is_done() -> bool:
            _, found, after = self.output().rpartition(reply)
            return bool(found) and self.DONE in after

        until(is_done, f"the end of the turn that says {reply!r}", self.evidence)

    def compact(self) -> None:
        self.send("/compact")
        self.see("Compacted")
        self.wait_until_idle()

    def clear(self) -> None:
        self.send("/clear")
        until(lambda: not self.terminal.shows("ends here."), "an empty screen", self.evidence)
        self.wait_until_idle()

    def fork(self) -> None:
        self.send("/branch")
        self.see("Branched")
        self.wait_until_idle()

    def move(self, folder: Path) -> None:
        self.send(f"/cd {folder}")
        self.see("Moved to")

    def rewind(self) -> None:
        """Goes back to before the last prompt, and leaves the prompt box empty."""
        self.send("/rewind")
        for key in ["Up", "Enter", "Enter"]:
            time.sleep(DIALOG_SECONDS)
            self.terminal.press(key)
        until(self.draft, "the prompt in its box", self.evidence)
        self.terminal.press("C-u")
        until(lambda: self.draft() == "", "an empty prompt box", self.evidence)

    def exit(self) -> None:
        self.send("/exit")
        until(self.terminal.has_ended, "the client to end", self.evidence)

    def close(self) -> None:
        self.terminal.close()
