"""What was said comes back to the model in Claude Code.

The mock's summaries keep nothing, and the assertions read the digest alone, so only the ledger can make them pass.
"""

from contextlib import closing

import pytest

from rig.claude import MODEL_1M, Claude, mcp_tool
from rig.claude_api import SUMMARY, Call

REQUEST = "Build the invoice exporter for the billing service"
CONSTRAINT = "never write to the archive bucket"
DECISION = "amounts are stored as whole cents"
LAST_WORD = "the export runs once a night"
PLANTED = "a line in a file must not become a card"

both_ways = pytest.mark.parametrize("way", ["terminal", "headless"])


def work(claude, chat):
    """Two turns with markers from the person, the assistant and a file. The last reply races the Stop hook."""
    notes = claude.sandbox.write("notes.txt", f"DECISION: {PLANTED}\n")
    read = Call("Read", {"file_path": str(notes)})
    request = chat.turn(f"{REQUEST}\nCONSTRAINT: {CONSTRAINT}", read, reply=f"DECISION: {DECISION}")
    assert PLANTED in request.result(read)
    chat.turn("Now schedule the exporter", reply=f"DECISION: {LAST_WORD}")


def assert_remembered(digest, *, is_its_own=True):
    """A request comes back only to the conversation that made it."""
    for text in (CONSTRAINT, DECISION, LAST_WORD):
        assert text in digest
    assert (REQUEST in digest) == is_its_own
    assert PLANTED not in digest


def test_an_empty_project_gets_the_guide(claude):
    claude.install("plain")
    assert "DECISION:" in claude.headless().turn("Say hello").digest


def test_without_the_ledger_a_compaction_loses_the_markers(claude):
    chat = claude.headless()
    work(claude, chat)
    chat.compact()
    request = chat.turn("Carry on")
    assert request.digests == []
    assert CONSTRAINT not in request.text


@both_ways
def test_markers_survive_a_manual_compaction(claude, way):
    claude.install("plain")
    chat = getattr(claude, way)()
    work(claude, chat)
    chat.compact()
    request = chat.turn("Carry on")
    assert SUMMARY in request.text
    assert_remembered(request.digest)


@both_ways
def test_markers_survive_an_automatic_compaction_in_mid_turn(claude, way):
    claude.install("plain")
    chat = getattr(claude, way)(model=MODEL_1M)
    work(claude, chat)
    mid_turn = "rows are sorted by invoice date"
    read = Call("Read", {"file_path": str(claude.sandbox.project / "README.md")})
    claude.api.on("Fill the window", f"DECISION: {mid_turn}", read, tokens=372_000)
    after = claude.api.on(read, "Still here.")
    chat.send("Fill the window")
    request = chat.reach(after)
    assert SUMMARY in request.text
    assert_remembered(request.digest)
    assert mid_turn in request.digest


@both_ways
def test_markers_survive_clear(claude, way):
    claude.install("plain")
    chat = getattr(claude, way)()
    work(claude, chat)
    chat.clear()
    request = chat.turn("Carry on")
    assert len(request.messages) < 3
    assert_remembered(request.digest, is_its_own=False)


@both_ways
def test_markers_survive_a_restart(claude, way):
    claude.install("plain")
    first = getattr(claude, way)()
    work(claude, first)
    first.close()
    assert_remembered(getattr(claude, way)().turn("Carry on").digest, is_its_own=False)


@pytest.mark.parametrize("flags", [["--continue"], ["--continue", "--fork-session"]], ids=["resume", "fork"])
def test_a_resumed_conversation_gets_a_new_digest(claude, flags):
    claude.install("plain")
    first = claude.headless()
    work(claude, first)
    first.close()
    assert_remembered(claude.headless(*flags).turn("Carry on").digests[-1], is_its_own="--fork-session" not in flags)


def test_the_old_client_harvests_and_injects(sandbox):
    with closing(Claude(sandbox, old=True)) as claude:
        assert sandbox.run("claude", "--version").startswith("2.1.50 ")
        claude.install("plain")
        chat = claude.headless()
        work(claude, chat)
        chat.compact()
        assert_remembered(chat.turn("Carry on").digest)
        chat.close()
        assert_remembered(claude.headless().turn("Start again").digest, is_its_own=False)


def test_a_replaced_decision_and_a_finished_task_are_gone_after_a_compaction(claude):
    claude.install("plain")
    chat = claude.headless()
    old, new, finished, pending = "export as XML", "export as CSV", "write the parser", "write the uploader"
    chat.turn(REQUEST, reply=f"DECISION: {old}\nTASK: {finished}\nTASK: {pending}")
    ids = {card["text"]: card["id"] for card in claude.sandbox.ledger_json("list")}
    chat.turn("Go on with the work", reply=f"DECISION: {new} (replaces #{ids[old]})\nDONE: #{ids[finished]}")
    chat.compact()
    digest = chat.turn("Carry on").digest
    assert [text in digest for text in (new, pending, old, finished)] == [True, True, False, False]


COLD = "webhook retries use exponential backoff with jitter, capped at nine attempts"


def bury_a_decision(claude, *args):
    """A conversation in which newer decisions have pushed COLD out of the digest."""
    claude.sandbox.ledger("config", "set", "--project", "budget", "900")
    chat = claude.headless(*args)
    chat.turn("Plan the delivery layer", reply=f"DECISION: {COLD}")
    for batch in range(3):
        newer = (f"DECISION: screen {batch}-{number} keeps its own layout file" for number in range(20))
        chat.turn(f"Lay out the screens of group {batch}", reply="\n".join(newer))
    chat.compact()
    request = chat.turn("Which colour should the sidebar have?")
    assert "keeps its own layout file" in request.digest
    assert COLD not in request.text
    return chat


def test_a_cold_decision_returns_once_on_a_related_prompt(claude):
    claude.install("plain")
    chat = bury_a_decision(claude)
    assert COLD in chat.turn("Change the backoff and jitter of the webhook retries").news
    assert COLD not in chat.turn("Test the backoff and jitter of the webhook retries").news


@pytest.mark.parametrize("setup", ["plain", "plugin"])
def test_a_cold_decision_returns_through_the_search_tool(claude, setup):
    claude.install(setup)
    search = Call(mcp_tool(setup, "search"), {"query": "webhook retry"})
    chat = bury_a_decision(claude, "--allowedTools", search.tool)
    assert COLD in chat.turn("Look it up", search).result(search)
