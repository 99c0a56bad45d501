"""A Claude Code conversation without the client: it writes the transcript and runs the real hooks."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rig.sandbox import Sandbox


class ScriptedChat:
    def __init__(self, sandbox: Sandbox, session: str, start: datetime | None = None) -> None:
        self._sandbox = sandbox
        self._session = session
        self._records = 0
        self._start = start or datetime.now(UTC) - timedelta(hours=3)
        self._transcript = sandbox.write(sandbox.root / f"{session}.jsonl", "")

    def _record(self, **fields: Any) -> None:
        parent = f"{self._session}-{self._records}" if self._records else None
        self._records += 1
        common = {
            "uuid": f"{self._session}-{self._records}",
            "parentUuid": parent,
            "timestamp": (self._start + timedelta(minutes=self._records)).isoformat(),
            "sessionId": self._session,
            "cwd": str(self._sandbox.project),
        }
        with self._transcript.open("a") as file:
            file.write(json.dumps(common | fields, separators=(",", ":")) + "\n")

    def hook(self, event: str, **fields: Any) -> str:
        common = {
            "session_id": self._session,
            "transcript_path": str(self._transcript),
            "cwd": str(self._sandbox.project),
        }
        return self._sandbox.run("context-ledger", "hook", event, stdin=json.dumps(common | fields))

    def turn(self, prompt: str, reply: str, tokens: int, changes: Path | None = None) -> None:
        """One exchange, which may edit a file, and ends with this many tokens in a window of 200,000."""
        self._record(type="user", origin={"kind": "human"}, message={"role": "user", "content": prompt})
        if changes:
            edit = {"type": "tool_use", "id": "toolu_1", "name": "Edit", "input": {"file_path": str(changes)}}
            self._record(type="assistant", message={"role": "assistant", "content": [edit]})
        usage = {"input_tokens": 0, "cache_read_input_tokens": tokens, "output_tokens": 9}
        content = [{"type": "text", "text": reply}]
        message = {"role": "assistant", "model": "claude-sonnet-4-5", "content": content, "usage": usage}
        self._record(type="assistant", message=message)
        self.hook("stop", hook_event_name="Stop", stop_hook_active=False)

    def compact(self) -> None:
        self.hook("pre-compact", trigger="manual")
        self.hook("session-start", source="compact")
        self._record(type="system", subtype="compact_boundary", compactMetadata={"trigger": "manual"})
