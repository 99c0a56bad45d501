"""What only the real Codex client can show."""

import contextlib

import pytest

from rig.claude_api import Call
from rig.codex import Codex


@pytest.fixture
def codex(sandbox):
    with contextlib.closing(Codex(sandbox)) as client:
        yield client


def texts(sandbox):
    return [card["text"] for card in sandbox.ledger_json("list")]


def test_hooks_wait_for_the_persons_approval_and_keep_it_when_installed_again(codex, sandbox):
    assert "approve" in sandbox.ledger("install", "--host", "codex", "--global").lower()
    assert codex.headless("Before the approval.").digests == []
    codex.approve()
    sandbox.ledger("install", "--host", "codex", "--global")
    assert len(codex.headless("After the second install.").digests) == 1


def test_a_full_digest_arrives_whole(codex, sandbox):
    codex.install()
    sandbox.ledger("config", "set", "budget", "20000")
    markers = "\n".join(f"DECISION: 第{number}条 {'決定事項' * 20}" for number in range(90))
    codex.headless("List the rules.", reply=markers)
    sandbox.ledger("pin", "--kind", "decision")
    request = codex.headless("What are the rules?")
    assert 9_000 < len(request.digest.encode()) <= 10_000
    assert "truncated" not in request.digest


def test_subagents_reviews_and_piped_input_give_no_cards(codex, sandbox):
    codex.install()
    sandbox.write("handoff.md", "# Handoff\n")
    ready = codex.ledger_tool("handoff_ready", mode="end", handoffPath="handoff.md", kickoffPrompt="Go on")
    answered = codex.script("Task name: /root/scout", ready, reply="DECISION: from a subagent")
    spawn = Call("collaboration.spawn_agent", {"task_name": "scout", "message": "DECISION: to a subagent"})
    chat = codex.terminal()
    chat.turn("Delegate the search, please.", spawn, Call("collaboration.wait_agent", {"timeout_ms": 60_000}))
    assert "subagent" in chat.reach(answered).result(ready)

    review = codex.api.on("the error paths", "DECISION: from a reviewer")
    chat.send("/review the error paths")
    assert chat.reach(review).digests == []
    chat.wait_for_reply("Code review finished")
    chat.turn("Thank you, now tidy up.", reply="DECISION: from the assistant")
    codex.run("Sum up this log for me.", stdin="DECISION: from a pipe\n")

    assert [card["text"] for card in sandbox.ledger_json("list", "--kind", "decision")] == ["from the assistant"]
    assert "Sum up this log for me." in texts(sandbox)


def test_a_named_skill_draws_a_warning_and_the_budget_counts_files(codex, sandbox):
    codex.install()
    sandbox.ledger("config", "set", "gate.skills", "long-job")
    chat = codex.terminal()
    chat.turn("Read the readme first.", codex.shell("cat README.md"), tokens=codex.usable * 45 // 100)
    assert sandbox.ledger_json("budget")["files_read"] == 1
    chat.turn("Run $long-job on it.")
    chat.see("Context gate warning: 45% used")
