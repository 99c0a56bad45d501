"""The real Gemini client in a sandbox, and a scripted stand-in for its API."""

import html
import json
import time
from pathlib import Path

from rig.claude_api import DIGEST, Api, Call, Json, Kind, Request
from rig.client import Client, ScreenChat, names_after, restated
from rig.sandbox import Sandbox, client_modules
from rig.server import Exchange

SERVER = "mcp_context-ledger_"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-2.5-pro"},
    "tools": {"useRipgrep": False, "shell": {"enableInteractiveShell": False}},
}


def _block(part: Json) -> Json:
    if result := part.get("functionResponse"):
        # The client puts the tool's name before the id.
        call = result["id"].rpartition("__")[2]
        text = "\n".join(map(str, result["response"].values()))
        return {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": "error" in result["response"]}
    return {"type": "text", "text": part.get("text", "")}


def _request(body: Json) -> Request:
    messages = [
        {"role": "assistant" if content["role"] == "model" else "user", "content": list(map(_block, content["parts"]))}
        for content in body["contents"]
    ]
    tools = [tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])]
    is_summary = "<state_snapshot>" in json.dumps(body.get("systemInstruction", ""))
    kind: Kind = "turn" if tools else "summary" if is_summary else "side"
    request = restated(messages, tools, kind)
    # The client escapes what a hook injects. `text` keeps it as the model sees it.
    request.digests = DIGEST.findall(html.unescape(request.text))
    return request


def _part(block: str | Call) -> Json:
    if isinstance(block, str):
        return {"text": block}
    return {"functionCall": {"id": block.id, "name": block.tool, "args": block.input}}


class GeminiApi(Api):
    def _answer(self, exchange: Exchange, body: Json) -> None:
        if ":countTokens" in exchange.path:
            return exchange.send_json({"totalTokens": 100})
        step = self.step_for(_request(body))
        content = {"role": "model", "parts": list(map(_part, step.blocks))}
        usage = {"promptTokenCount": step.tokens, "candidatesTokenCount": 50, "totalTokenCount": step.tokens + 50}
        response = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        return exchange.send_events([response]) if ":stream" in exchange.path else exchange.send_json(response)


class GeminiChat(ScreenChat):
    READY = "Type your message"
    BUSY = "esc to cancel"

    def submit(self) -> None:
        # The client takes an Enter within 30 ms of another key for part of a paste.
        time.sleep(0.1)
        super().submit()
        # On a busy machine it can read both keys at once all the same.
        time.sleep(0.2)
        if self.has_draft():
            time.sleep(1)
            self.terminal.press_while("Enter", self.has_draft, "an empty prompt box")

    def has_draft(self) -> bool:
        """With --yolo, the prompt box is the one line that starts with a star."""
        return any(line.startswith(" * ") and self.READY not in line for line in self.output().splitlines())

    def fork(self) -> None:
        self.send("/chat save here")
        self.see("checkpoint saved")
        self.clear()
        self.send("/chat resume here")
        self.choose("Enter")
        self.see("ends here.")

    def rewind(self) -> None:
        self.send("/rewind")
        self.choose("Up", "Enter", "Enter", "C-u")

    def compact(self) -> None:
        self.send("/compress")
        self.see("compressed from")
        self.wait_until_idle()


class Gemini(Client):
    name = "gemini"
    usable = 524_288
    overflow = 600_000
    full = usable * 92 // 100

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox, GeminiApi())
        sandbox.link("gemini", client_modules("gemini") / "@google/gemini-cli/bundle/gemini.js")
        sandbox.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.api.url}
        sandbox.write(self.config / "settings.json", "// The person's own.\n" + json.dumps(SETTINGS, indent=2))
        sandbox.write(self.config / "trustedFolders.json", {str(sandbox.project): "TRUST_FOLDER"})

    def terminal(self, *args: str) -> GeminiChat:
        chat = GeminiChat(self.sandbox, self.api, "gemini", "--yolo", *args)
        self._chats.append(chat)
        chat.wait_until_idle()
        return chat

    def run(self, prompt: str, *, resume: bool = False, stdin: str = "") -> str:
        return self.sandbox.run("gemini", "--yolo", *(["--resume"] if resume else []), "-p", prompt, stdin=stdin)

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def write(self, path: Path) -> Call:
        return Call("write_file", {"file_path": str(path), "content": "cents\n"})

    def keep_going_once(self, prompt: str) -> None:
        hook = {"type": "command", "command": self.sandbox.blocking_once(prompt)}
        self.sandbox.write(".gemini/settings.json", {"hooks": {"AfterAgent": [{"hooks": [hook]}]}})

    def subagent(self, prompt: str) -> Call:
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})

    def ledger_tool(self, name: str, **arguments: str) -> Call:
        return Call(SERVER + name, arguments)

    def ledger_tools(self) -> set[str]:
        return names_after(SERVER, self.headless("List your tools.").tools)
