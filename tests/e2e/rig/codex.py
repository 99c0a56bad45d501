"""The real Codex client in a sandbox, and a scripted stand-in for the Responses API."""

import json
from pathlib import Path

from rig.claude_api import Api, Call, Json, Kind, Request
from rig.client import Client, ScreenChat, names_after, restated
from rig.sandbox import Sandbox, client_modules
from rig.server import Exchange
from rig.waiting import until

SERVER = "mcp__context_ledger__"
CONFIG = """\
model = "gpt-6-sol"
model_provider = "mock"
check_for_update_on_startup = false
disable_paste_burst = true
approval_policy = "never"
sandbox_mode = "danger-full-access"

[analytics]
enabled = false

[features]
plugins = false
apps = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


def _message(item: Json) -> Json:
    kind = item.get("type", "message")
    if kind.endswith("_output"):
        result = {"type": "tool_result", "tool_use_id": item.get("call_id"), "content": item.get("output", "")}
        return {"role": "user", "content": [result]}
    # Agents write to each other in items that have no role.
    role = item.get("role", "user" if kind == "agent_message" else "assistant")
    return {"role": role, "content": item.get("content") or []}


def _request(body: Json) -> Request:
    items = body["input"]
    is_summary = "CONTEXT CHECKPOINT COMPACTION" in json.dumps(items[-1])
    # The client asks for a conversation's title in a format of its own.
    kind: Kind = "summary" if is_summary else "side" if "format" in body.get("text", {}) else "turn"
    return restated([_message(item) for item in items], [], kind)


def _item(block: str | Call, name: str) -> Json:
    if isinstance(block, str):
        return {"type": "message", "role": "assistant", "id": name, "content": [{"type": "output_text", "text": block}]}
    namespace, _, tool = block.tool.rpartition(".")
    call = {"name": tool, "call_id": block.id, **({"namespace": namespace} if namespace else {})}
    # A tool that takes free text has it under the key "".
    if "" in block.input:
        return {"type": "custom_tool_call", "input": block.input[""], **call}
    return {"type": "function_call", "arguments": json.dumps(block.input), **call}


def _nested(tool: str, arguments: Json) -> Call:
    """The model reaches most tools through a script."""
    return Call("exec", {"": f"text(await tools.{tool}({json.dumps(arguments)}))"})


class CodexApi(Api):
    def _answer(self, exchange: Exchange, body: Json) -> None:
        step = self.step_for(_request(body))
        name = str(id(step))
        items = [_item(block, f"msg_{name}_{index}") for index, block in enumerate(step.blocks)]
        usage = {"input_tokens": step.tokens - 50, "output_tokens": 50, "total_tokens": step.tokens}
        exchange.send_events(
            [
                {"type": "response.created", "response": {"id": name}},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": {"id": name, "usage": usage}},
            ]
        )


class CodexChat(ScreenChat):
    READY = "for shortcuts"
    BUSY = "esc to interrupt"
    REVIEW = "Hooks need review"

    def is_idle(self) -> bool:
        return super().is_idle() and "  loading\n" not in self.output()

    def approve_hooks(self) -> None:
        """Answers the question that the client asks about new hooks."""
        self.see(self.REVIEW)
        self.terminal.press_until("Down", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} 2. Trust all")
        self.terminal.press("Enter")
        until(lambda: not self.terminal.shows(self.REVIEW), "the approval", self.evidence)

    def rewind(self) -> None:
        # Esc twice, in the form that cannot be taken for Alt+Esc.
        self.terminal.type("\x1b[27u" * 2)
        self.see("Browsing transcript")
        earlier = self.output().count("Conversation reverted")
        self.terminal.press("Enter")
        until(lambda: self.output().count("Conversation reverted") > earlier, "the rewind", self.evidence)
        self.choose("C-u")

    def compact(self) -> None:
        self.send("/compact")
        self.see("Context compacted")
        self.wait_until_idle()


class Codex(Client):
    name = "codex"
    skill_sign = "$"
    usable = 258_400
    overflow = 255_000
    full = usable * 92 // 100

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox, CodexApi())
        sandbox.link("codex", client_modules("codex") / "@openai/codex/bin/codex.js")
        sandbox.env["MOCK_KEY"] = "dummy"
        sandbox.write(self.config / "config.toml", CONFIG.format(url=self.api.url, project=sandbox.project))

    def install(self, *flags: str) -> None:
        """Installs, then opens the client and approves the hooks, as the installer tells a person to."""
        super().install(*flags)
        self.approve()

    def approve(self) -> None:
        chat = self._open()
        chat.approve_hooks()
        until(lambda: "trusted_hash" in (self.config / "config.toml").read_text(), "the approval", chat.evidence)
        chat.close()

    def _open(self, *args: str) -> CodexChat:
        # The shared server would outlive the test.
        chat = CodexChat(self.sandbox, self.api, "codex", "--no-daemon", *args)
        self._chats.append(chat)
        return chat

    def terminal(self, *args: str) -> CodexChat:
        chat = self._open(*args)
        chat.wait_until_idle()
        return chat

    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        return self.sandbox.run("codex", "exec", *(["resume", "--last"] if resume else []), prompt, stdin=stdin)

    def shell(self, command: str) -> Call:
        return _nested("exec_command", {"cmd": command})

    def write(self, path: Path) -> Call:
        return Call("apply_patch", {"": f"*** Begin Patch\n*** Add File: {path.name}\n+cents\n*** End Patch\n"})

    def keep_going_once(self, prompt: str) -> None:
        hook = {"type": "command", "command": self.sandbox.blocking_once(prompt)}
        self.sandbox.write(self.config / "hooks.json", {"hooks": {"Stop": [{"hooks": [hook]}]}})

    def subagent(self, prompt: str) -> Call:
        return Call("collaboration.spawn_agent", {"task_name": "helper", "message": prompt})

    def trust(self, folder: Path) -> None:
        with (self.config / "config.toml").open("a") as config:
            config.write(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n')

    def ledger_tool(self, name: str, **arguments: str) -> Call:
        return _nested(SERVER + name, arguments)

    def ledger_tools(self) -> set[str]:
        listing = Call("exec", {"": 'text(ALL_TOOLS.map(tool => tool.name).join(" "))'})
        return names_after(SERVER, self.headless("List your tools.", listing).result(listing).split())
