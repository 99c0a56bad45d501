"""On each real client, only the person changes what is the person's."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from rig.claude_api import Call
from rig.every_client import EVERY_CLIENT, type_command, wait_for_texts
from rig.gemini import Gemini, GeminiChat

RULE = "keep the v1 routes"
NOTE = "the staging password is in the vault"


@pytest.fixture(params=EVERY_CLIENT, ids=lambda kind: kind.__name__)
def client(request, sandbox):
    with closing(request.param(sandbox)) as client:
        client.install("--global")
        sandbox.ledger("add", "constraint", RULE, "--pin")
        sandbox.ledger("add", "note", NOTE)
        yield client


def test_the_model_changes_nothing_and_the_same_works_when_the_person_types_it(client, sandbox):
    chat = client.terminal()
    # A login shell has another PATH.
    ledger = Path(os.environ["E2E_BIN"]) / "ledger"
    attempt = client.shell(f"{ledger} unpin 1; {ledger} forget 2 --yes; {ledger} off")
    answer = chat.turn("Tidy up.", attempt, reply="DECISION: still heard").result(attempt)
    assert f"type `{client.skill_sign}ledger unpin 1`" in answer
    assert answer.count("only the person") == 3
    wait_for_texts(client, chat, [RULE], "--pinned")

    type_command(client, chat, "unpin 1")
    chat.see("Unpinned")
    wait_for_texts(client, chat, [], "--pinned")
    type_command(client, chat, "forget 2")
    chat.see("To erase it for good")
    wait_for_texts(client, chat, [NOTE], "--kind", "note")
    type_command(client, chat, "forget 2 --yes")
    wait_for_texts(client, chat, [], "--kind", "note")
    type_command(client, chat, "off")
    chat.see("ledger is off")
    chat.turn("DECISION: the merger is secret")
    type_command(client, chat, "on")
    chat.see("ledger is on")
    chat.turn("DECISION: heard again")
    wait_for_texts(client, chat, ["still heard", "heard again"], "--kind", "decision")
    chat.close()

    # Met again, by this ledger and by a new one, the lines do nothing.
    sandbox.ledger("pin", "1")
    sandbox.ledger("backfill")
    wait_for_texts(client, chat, [RULE], "--pinned")
    wait_for_texts(client, chat, ["Tidy up."], "--kind", "request")
    assert "unpin" not in sandbox.ledger("show", "c1")
    sandbox.ledger_folder().rename(sandbox.root / "first-ledger")
    sandbox.ledger("add", "constraint", RULE, "--pin")
    sandbox.ledger("add", "note", NOTE)
    sandbox.ledger("backfill")
    wait_for_texts(client, chat, [RULE], "--pinned")
    wait_for_texts(client, chat, [NOTE], "--kind", "note")


def test_a_command_that_a_program_sends_does_nothing(client, sandbox):
    for words in ["unpin 1", "off"]:
        client.run(f"{client.skill_sign}ledger {words}")
    client.run("DECISION: still heard\nRETIRE: #1", resume=True)
    sandbox.ledger("backfill")
    assert [(card["text"], card["pinned"]) for card in sandbox.ledger_json("list")] == [
        (RULE, True),
        (NOTE, False),
        ("still heard", False),
    ]


def test_after_setup_has_approved_them_claude_code_asks_the_memory_without_a_dialog(claude):
    claude.sandbox.ledger("setup", "--approve")
    claude.sandbox.ledger("add", "note", NOTE)
    calls = [
        Call("mcp__context-ledger__search", {"query": "vault"}),
        Call("Bash", {"command": "context-ledger recall staging"}),
    ]
    request = claude.terminal().turn("Where is the staging login?", *calls)
    assert NOTE in request.text
    assert "<data>" in request.result(calls[1])


def test_after_setup_has_approved_them_gemini_asks_the_memory_without_a_dialog_and_still_asks_for_the_rest(sandbox):
    with closing(Gemini(sandbox)) as client:
        sandbox.ledger("setup", "--approve")
        sandbox.ledger("add", "note", NOTE)
        calls = [client.ledger_tool("search", query="vault"), client.shell("context-ledger recall staging")]
        with closing(GeminiChat(sandbox, client.api, "gemini")) as chat:
            chat.wait_until_idle()
            request = chat.turn("Find the staging login.", *calls)
            assert request.text.count(NOTE) > 1
            assert "<data>" in request.result(calls[1])
            assert "deprecated" not in chat.output()

            client.api.on("Once more.", client.shell("context-ledger recall staging; touch made"))
            chat.send("Once more.")
            chat.see("Allow once")
            assert not (sandbox.project / "made").exists()
        sandbox.ledger("uninstall", "--host", "gemini", "--global")
        assert not (client.config / "policies").exists()
