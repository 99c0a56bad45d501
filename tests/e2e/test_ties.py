"""On each real client, a decision comes back with the file that its turn changed."""

import contextlib
from datetime import UTC, datetime

import pytest

from rig.claude import Claude
from rig.claude_api import Call
from rig.codex import Codex
from rig.copilot import Copilot
from rig.gemini import Gemini
from rig.opencode import OpenCode, OpenCode1
from rig.scripted_chat import ScriptedChat

DECISION = "invoices are rounded half to even"
FILE = "money.txt"


def bury(sandbox):
    chat = ScriptedChat(sandbox, "filler", start=datetime.now(UTC))
    for number in range(40):
        chat.turn("ok", f"DECISION: widget {number} keeps its colour", 1000)


@pytest.mark.parametrize("kind", [Codex, Gemini, Copilot, OpenCode, OpenCode1], ids=lambda kind: kind.__name__)
def test_a_buried_decision_comes_with_its_file(kind, sandbox):
    with contextlib.closing(kind(sandbox)) as client:
        client.install()
        client.headless("Start the till.", client.write(sandbox.project / FILE), reply=f"DECISION: {DECISION}")
        assert (sandbox.project / FILE).exists()
        bury(sandbox)
        assert DECISION not in client.headless("Say hello.").text
        assert DECISION in client.headless("Look around.", client.shell(f"cat {FILE}")).text


def test_a_buried_decision_comes_with_its_file_in_claude_code(sandbox):
    with contextlib.closing(Claude(sandbox)) as claude:
        claude.install("plain")
        path = str(sandbox.project / FILE)
        first = claude.headless("--allowedTools", "Write")
        first.turn("Start the till.", Call("Write", {"file_path": path, "content": "1"}), reply=f"DECISION: {DECISION}")
        first.close()
        bury(sandbox)
        chat = claude.headless()
        assert DECISION not in chat.turn("Say hello.").text
        assert DECISION in chat.turn("Look around.", Call("Read", {"file_path": path})).text
