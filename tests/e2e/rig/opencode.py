"""The real OpenCode clients in a sandbox. Both versions have the command `opencode`."""

import json
import platform
from pathlib import Path

from rig.claude_api import Call
from rig.client import Client, ScreenChat, names_after
from rig.completions_api import CompletionsApi
from rig.sandbox import Sandbox, client_modules
from rig.waiting import until

SERVER = "context-ledger_"
PROCESSOR = "arm64" if platform.machine() == "aarch64" else "x64"
# For both versions. It sends one prompt, with no mark but its words.
OTHER_PLUGIN = """
let sent = 0
export default {
  id: 'other',
  server: async ({ client }) => ({
    event: async ({ event }) => {
      if (event.type !== 'session.idle' || sent++) return
      const body = { parts: [{ type: 'text', text }] }
      await client.session.promptAsync({ path: { id: event.properties.sessionID }, body })
    },
  }),
  setup: async (api) => {
    await api.session.hook('experimental.idle', async ({ sessionID }) => {
      if (!sent++) await api.session.prompt({ sessionID, text })
    })
  },
}
"""


class OpenCodeChat(ScreenChat):
    READY = "commands"
    BUSY = "interrupt"

    def command(self, name: str) -> None:
        """The first match in the list of commands is run."""
        self.terminal.type(name)
        until(lambda: self.output().count(name) > 1, f"{name} in the list", self.evidence)
        self.submit()

    def compact(self) -> None:
        summaries = len(self.api.of_kind("summary"))
        self.command("/compact")
        until(lambda: len(self.api.of_kind("summary")) > summaries, "a summary", self.evidence)
        self.see("keeps-nothing")
        self.wait_until_idle()

    def fork(self) -> None:
        self.command("/fork")
        self.choose("Enter", "C-u")
        self.wait_until_idle()

    def rewind(self) -> None:
        self.command("/undo")
        self.choose("C-u")

    def clear(self) -> None:
        self.command("/new")
        until(lambda: not self.terminal.shows("ends here."), "an empty screen", self.evidence)
        self.wait_until_idle()


class OpenCode(Client):
    name = "opencode"
    skill_sign = "@"
    usable = 200_000
    overflow = 195_000
    # The emergency comes before the client compacts at 85%.
    full = 166_000
    program = Path(f"opencode/node_modules/@opencode/cli-linux-{PROCESSOR}/bin/opencode")
    # Without this the client would start a server that outlives it.
    flags: tuple[str, ...] = ("--standalone",)
    shell_tool = "shell"
    skill_key = "id"
    path_key = "path"

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox, CompletionsApi("Do not mention the summary process"))
        self.config = sandbox.home / ".config/opencode"
        sandbox.link("opencode", client_modules("opencode").parent.parent / self.program)
        switches = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        sandbox.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {"npm_config_offline": "true"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.api.url}/v1", "apiKey": "dummy"},
            "models": {"mock-1": {"limit": {"context": self.usable, "output": 8000}}},
        }
        settings = {"model": "mock/mock-1", "enabled_providers": ["mock"], "provider": {"mock": provider}}
        sandbox.write(self.config / "opencode.json", {"autoupdate": False, "share": "disabled", **settings})

    def terminal(self, *args: str) -> OpenCodeChat:
        chat = OpenCodeChat(self.sandbox, self.api, "opencode", *self.flags, *args)
        self._chats.append(chat)
        chat.see("mock-1")
        chat.wait_until_idle()
        return chat

    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        again = ["--continue"] if resume else []
        return self.sandbox.run("opencode", "run", *self.flags, *again, prompt, stdin=stdin)

    def shell(self, command: str) -> Call:
        return Call(self.shell_tool, {"command": command, "description": "A command"})

    def write(self, path: Path) -> Call:
        return Call("write", {self.path_key: str(path), "content": "cents\n"})

    def keep_going_once(self, prompt: str) -> None:
        text = json.dumps(f"{prompt}\n<!-- OMO_INTERNAL_INITIATOR -->")
        self.sandbox.write(self.config / "plugins/other.js", f"const text = {text}\n{OTHER_PLUGIN}")

    def skill(self, name: str) -> Call:
        return Call("skill", {self.skill_key: name})

    def subagent(self, prompt: str) -> Call:
        return Call("subagent", {"agent": "general", "description": "A job", "prompt": prompt})

    def ledger_tool(self, name: str, **arguments: str) -> Call:
        return Call(SERVER + name, arguments)

    def ledger_tools(self) -> set[str]:
        return names_after(SERVER, self.headless("List your tools.").tools)


class OpenCode1(OpenCode):
    program = Path(f"opencode-1/node_modules/opencode-linux-{PROCESSOR}/bin/opencode")
    skill_sign = "/"
    full = 186_000
    flags = ()
    shell_tool = "bash"
    skill_key = "name"
    path_key = "filePath"

    def subagent(self, prompt: str) -> Call:
        return Call("task", {"subagent_type": "general", "description": "A job", "prompt": prompt})
