"""What the rigs for the other hosts share. Their mocks restate each request in the shape that `Request` reads."""

import time
from abc import ABC, abstractmethod
from pathlib import Path

from rig.claude import DIALOG_SECONDS, Chat
from rig.claude_api import DEFAULT_TOKENS, Api, Call, Json, Kind, Request, Step
from rig.sandbox import Sandbox
from rig.terminal import Terminal
from rig.waiting import until


def restated(messages: list[Json], tools: list[str], kind: Kind) -> Request:
    request = Request({"messages": messages, "tools": [{"name": name} for name in tools]})
    request.kind = kind
    return request


def names_after(prefix: str, names: list[str]) -> set[str]:
    return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}


class ScreenChat(Chat):
    """A client in a terminal. Its screen says whether it is ready for a prompt and whether it is busy."""

    READY: str
    BUSY: str

    def __init__(self, sandbox: Sandbox, api: Api, *argv: str) -> None:
        super().__init__(api)
        self.terminal = Terminal(sandbox, *argv)

    def output(self) -> str:
        return self.terminal.screen()

    def see(self, text: str) -> None:
        until(lambda: self.terminal.shows(text), f"{text!r} on the screen", self.evidence)

    def is_idle(self) -> bool:
        screen = self.output()
        return self.READY in screen and self.BUSY not in screen

    def wait_until_idle(self) -> None:
        until(self.is_idle, "idle", self.evidence)

    def send(self, text: str) -> None:
        for number, line in enumerate(text.split("\n")):
            if number:
                self.terminal.press("C-j")
            self.terminal.type(line)
            self.see(line)
        self.submit()

    def submit(self) -> None:
        self.terminal.press("Enter")

    def wait_for_reply(self, reply: str) -> None:
        self.see(reply)
        self.wait_until_idle()

    def clear(self) -> None:
        self.send("/clear")
        until(lambda: not self.terminal.shows("ends here."), "an empty screen", self.evidence)
        self.wait_until_idle()

    def choose(self, *keys: str) -> None:
        """Goes through a dialog, which drops a key that comes as it is drawn."""
        for key in keys:
            time.sleep(DIALOG_SECONDS)
            self.terminal.press(key)
        time.sleep(DIALOG_SECONDS)

    def step_through_modes(self, *labels: str) -> None:
        """A client that has only just started drops this key."""
        for label in labels:
            self.terminal.press_until("BTab", label)

    def fork(self) -> None:
        self.send("/fork")
        self.choose("Enter")
        self.wait_until_idle()

    def move(self, folder: Path) -> None:
        self.send(f"/cd {folder}")
        self.choose("Enter")
        self.wait_until_idle()

    @abstractmethod
    def rewind(self) -> None:
        """Goes back to before the last prompt, and leaves the prompt box empty."""

    def close(self) -> None:
        self.terminal.close()


class Client(ABC):
    """One person's client: its settings, its mock API and its conversations."""

    # The word after `--host`.
    name: str
    # What the person types before a skill's name.
    skill_sign = "/"
    # The tokens that a conversation may use, a fill at which the client compacts, and an emergency short of that.
    usable: int
    overflow: int
    full: int

    def __init__(self, sandbox: Sandbox, api: Api) -> None:
        self.sandbox = sandbox
        self.api = api
        self.config = sandbox.home / f".{self.name}"
        self._chats: list[ScreenChat] = []

    def install(self, *flags: str) -> None:
        self.sandbox.ledger("install", "--host", self.name, *flags)

    @abstractmethod
    def terminal(self, *args: str) -> ScreenChat: ...

    @abstractmethod
    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        """Runs the client without a terminal until it ends."""

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def write(self, path: Path) -> Call:
        """A call of the client's own tool for changing a file, a patch if it has one."""

    @abstractmethod
    def subagent(self, prompt: str) -> Call: ...

    @abstractmethod
    def keep_going_once(self, prompt: str) -> None:
        """Sets up another tool, which sends this prompt at the end of the first turn."""

    def trust(self, folder: Path) -> None:  # noqa: B027
        """Answers the client's question about a folder beforehand, if it has one."""

    @abstractmethod
    def ledger_tool(self, name: str, **arguments: str) -> Call:
        """A call to our MCP server."""

    @abstractmethod
    def ledger_tools(self) -> set[str]:
        """Plays a turn, and returns the tools of our MCP server that the model can find."""

    def script(self, cue: str | Call, *calls: Call, reply: str = "Done.", tokens: int = DEFAULT_TOKENS) -> Step:
        """Has the model make the calls one by one and then reply. Returns the last step."""
        for call in calls:
            self.api.on(cue, call, tokens=tokens)
            cue = call
        return self.api.on(cue, reply, tokens=tokens)

    def headless(
        self, prompt: str, *calls: Call, reply: str = "Done.", tokens: int = DEFAULT_TOKENS, resume: bool = False
    ) -> Request:
        """Plays a turn without a terminal. Returns its last request."""
        step = self.script(prompt, *calls, reply=reply, tokens=tokens)
        output = self.run(prompt, resume=resume)
        assert step.request, f"the turn did not end as scripted\n{self.api.story()}\n{output}"
        return step.request

    def close(self) -> None:
        for chat in self._chats:
            chat.close()
        self.api.close()
