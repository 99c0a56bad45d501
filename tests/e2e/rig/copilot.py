"""The real Copilot CLI in a sandbox."""

import os
import platform
from pathlib import Path

from rig.claude_api import Call
from rig.client import Client, ScreenChat, names_after
from rig.completions_api import CompletionsApi
from rig.sandbox import Sandbox, client_modules

SERVER = "context-ledger-"


class CopilotChat(ScreenChat):
    READY = "/ commands"
    BUSY = "esc"

    def rewind(self) -> None:
        self.send("/rewind")
        self.choose("Enter", "Enter", "C-u")

    def compact(self) -> None:
        self.send("/compact")
        self.see("Compaction completed")
        self.wait_until_idle()


class Copilot(Client):
    name = "copilot"
    usable = 200_000
    overflow = 195_000
    # The emergency comes before the client compacts at 80%.
    full = 156_000

    def __init__(self, sandbox: Sandbox) -> None:
        # The client writes its transcript a moment late. No real model answers within that moment.
        super().__init__(sandbox, CompletionsApi("detailed summary", delay=0.4))
        processor = "arm64" if platform.machine() == "aarch64" else "x64"
        sandbox.link("copilot", client_modules("copilot") / f"@github/copilot-linux-{processor}/copilot")
        sandbox.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock-1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": f"{self.api.url}/v1",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": str(self.usable),
            # The client unpacks itself at its first start, which takes seconds.
            "COPILOT_CACHE_HOME": str(Path(os.environ["E2E_CLIENTS"]) / "copilot" / "unpacked"),
        }
        sandbox.write(self.config / "config.json", {"trustedFolders": [str(sandbox.project)]})

    def terminal(self, *args: str) -> CopilotChat:
        chat = CopilotChat(self.sandbox, self.api, "copilot", "--allow-all-tools", "--allow-all-paths", *args)
        self._chats.append(chat)
        chat.wait_until_idle()
        return chat

    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        again = ["--continue"] if resume else []
        return self.sandbox.run("copilot", "--allow-all-tools", *again, "-p", prompt, stdin=stdin)

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "A command"})

    def write(self, path: Path) -> Call:
        return Call("create", {"path": str(path), "file_text": "cents\n"})

    def trust(self, folder: Path) -> None:
        self.sandbox.write(self.config / "config.json", {"trustedFolders": [str(self.sandbox.project), str(folder)]})

    def skill(self, name: str) -> Call:
        return Call("skill", {"skill": name})

    def keep_going_once(self, prompt: str) -> None:
        hook = {"type": "command", "bash": self.sandbox.blocking_once(prompt)}
        self.sandbox.write(self.config / "hooks/other.json", {"version": 1, "hooks": {"agentStop": [hook]}})

    def subagent(self, prompt: str) -> Call:
        return Call(
            "task", {"agent_type": "general-purpose", "name": "helper", "description": "A job", "prompt": prompt}
        )

    def ledger_tool(self, name: str, **arguments: str) -> Call:
        return Call(SERVER + name, arguments)

    def ledger_tools(self) -> set[str]:
        return names_after(SERVER, self.headless("List your tools.").tools)
