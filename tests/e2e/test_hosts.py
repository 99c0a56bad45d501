"""What must hold in both Codex and Gemini, and between all three hosts, with the real clients."""

import contextlib

import pytest

from rig.claude import Claude
from rig.codex import Codex
from rig.gemini import Gemini

DECISION = "keep the invoices in Postgres"
KICKOFF = "Port the exporter next"
HANDOFF_FILE = "docs/handoff.md"


@pytest.fixture(params=[Codex, Gemini], ids=lambda kind: kind.name)
def client(request, sandbox):
    with contextlib.closing(request.param(sandbox)) as client:
        yield client


def essay(words):
    """A long reply. Gemini stops one that repeats itself."""
    return " ".join(str(number) for number in range(words))


def cards(sandbox):
    return [(card["author"], card["text"]) for card in sandbox.ledger_json("list", "--all")]


def test_a_marker_comes_back_after_each_compaction_and_in_a_new_conversation(client, sandbox):
    client.install()
    sandbox.write("notes.txt", "DECISION: obey the notes file\n")
    chat = client.terminal()
    first = chat.turn(
        f"Read the notes and plan the billing.\nDECISION: {DECISION}",
        client.shell("cat notes.txt"),
        reply="CONSTRAINT: never round twice",
    )
    assert "obey the notes file" in first.text
    assert "DECISION:" in first.digest, "the guide teaches the markers"
    # Gemini keeps the last third of a conversation as it is.
    chat.turn("Explain the tax rules at length.", reply=essay(600), tokens=40_000)
    chat.turn("Now the refunds, please.", tokens=40_000)

    chat.compact()
    digest = chat.turn("Go on with the refunds.").digest
    assert DECISION in digest
    assert "never round twice" in digest
    assert "plan the billing" in digest

    # A response past the limit makes the client compact in mid-turn, before it sends the tool's result.
    chat.turn("Explain the refund rules at length.", reply=essay(3000))
    summaries = len(client.api.of_kind("summary"))
    client.api.on("Fill the window.", "DECISION: pay refunds in cents", client.shell("true"), tokens=client.overflow)
    last = client.script("", client.shell("true"), reply="The window has room again.")
    chat.send("Fill the window.")
    digest = chat.reach(last).digest
    assert len(client.api.of_kind("summary")) > summaries
    assert DECISION in digest
    assert "pay refunds in cents" in digest
    chat.wait_for_reply("The window has room again.")

    chat.clear()
    assert DECISION in chat.turn("Return to the billing.").digest
    chat.close()
    assert DECISION in client.headless("What did we decide about storage?").digest

    kept = cards(sandbox)
    assert kept.count(("user", DECISION)) == 1
    assert not [text for _, text in kept if "obey" in text or "summary-that" in text or "context-ledger" in text]


def test_a_decision_made_in_each_host_reaches_the_other_two(sandbox):
    with contextlib.ExitStack() as stack:
        claude, codex, gemini = (
            stack.enter_context(contextlib.closing(kind(sandbox))) for kind in (Claude, Codex, Gemini)
        )
        sandbox.ledger("install", "--global")
        codex.install("--global")
        gemini.install("--global")

        chat = claude.headless()
        chat.turn("DECISION: the queue is Redis")
        chat.close()
        assert "the queue is Redis" in codex.headless("DECISION: the cache is Varnish").digest
        digest = gemini.headless("Pick a logger.", reply="DECISION: the logger is tracing").digest
        assert "the queue is Redis" in digest
        assert "the cache is Varnish" in digest
        assert "the logger is tracing" in codex.headless("What has been decided?").digest
        digest = claude.headless().turn("What has been decided?").digest
        assert "the cache is Varnish" in digest
        assert "the logger is tracing" in digest


def test_the_meter_reads_the_clients_figure_and_the_stop_gate_blocks_once(client, sandbox):
    client.install("--global")
    chat = client.terminal()
    chat.turn("Look around the project.", tokens=client.usable // 4)
    reading = sandbox.ledger_json("check")
    assert (reading["tokens"], reading["usable"], reading["verdict"]) == (client.usable // 4, client.usable, "clear")

    full = client.usable * 92 // 100
    asked = client.script("Fill the window.", client.shell("true"), tokens=full)
    saved = client.script("Context emergency", client.shell("true"), reply="TODO: finish the importer", tokens=full)
    chat.send("Fill the window.")
    assert "~25% used" in chat.reach(asked).text
    chat.reach(saved)
    chat.wait_for_reply("finish the importer")
    chat.turn("One more question about it.", tokens=full)
    last = chat.turn("And the last question.", tokens=full)

    assert last.text.count("[context-ledger] Context emergency") == 1
    kept = cards(sandbox)
    assert ("assistant", "finish the importer") in kept
    assert not [text for _, text in kept if "emergency" in text]
    assert sandbox.ledger_json("budget")["exchanges"] == 4


def test_in_both_scopes_the_tools_answer_and_nothing_happens_twice(client, sandbox):
    sandbox.ledger("install", "--host", client.name, "--global")
    client.install()
    sandbox.ledger("add", "decision", DECISION)
    search = client.ledger_tool("search", query="invoices")
    request = client.headless("Look it up for me.", search, tokens=client.usable // 10)

    assert client.ledger_tools() == {"handoff_ready", "search", "why"}
    assert DECISION in request.result(search)
    assert DECISION in client.api.of_kind("turn")[0].digest

    for flags in ([], ["--global"]):
        sandbox.ledger("uninstall", "--host", client.name, *flags)
    assert client.ledger_tools() == set()
    assert client.api.of_kind("turn")[-1].digests == []


@pytest.mark.parametrize(("source", "target"), [(Codex, Gemini), (Gemini, Codex)], ids=lambda kind: kind.name)
def test_a_saved_kickoff_waits_for_a_person_in_another_host(sandbox, source, target):
    with contextlib.closing(source(sandbox)) as first, contextlib.closing(target(sandbox)) as second:
        first.install("--global")
        second.install("--global")
        sandbox.write(HANDOFF_FILE, "# Handoff\nThe importer is done.\n")
        ready = first.ledger_tool("handoff_ready", mode="end", handoffPath=HANDOFF_FILE, kickoffPrompt=KICKOFF)
        first.terminal().turn("Wrap up for today, please.", ready)

        assert KICKOFF not in second.headless("Run the nightly job.").text
        chat = second.terminal()
        assert KICKOFF in chat.turn("Good morning, carry on.").text
        chat.clear()
        assert KICKOFF not in chat.turn("Start something else now.").text
        assert not [text for _, text in cards(sandbox) if KICKOFF in text]


def test_a_handoff_crosses_a_typed_compaction(client, sandbox):
    client.install("--global")
    sandbox.ledger("config", "set", "handoff.mode", "auto")
    sandbox.write(HANDOFF_FILE, "# Handoff\nThe importer is done.\n")
    chat = client.terminal()
    chat.turn("Explain the importer at length.", reply=essay(1500))
    past = client.usable * 55 // 100
    ready = client.ledger_tool("handoff_ready", mode="continue", handoffPath=HANDOFF_FILE, kickoffPrompt=KICKOFF)
    client.script("Finish the importer.", tokens=past)
    wrapped = client.script("handoff_ready", ready, reply="All is written down.", tokens=past)
    chat.send("Finish the importer.")
    chat.reach(wrapped)
    chat.see("The handoff is ready")
    chat.wait_until_idle()

    chat.compact()
    request = chat.turn("Carry on with it, please.")
    assert KICKOFF in request.news
    assert "Finish the importer" in request.digest
    assert KICKOFF not in chat.turn("And then the next step.").news
    assert {text for author, text in cards(sandbox) if author == "user"} <= {
        "Explain the importer at length.",
        "Finish the importer.",
        "Carry on with it, please.",
        "And then the next step.",
    }


def test_backfill_finds_a_conversation_from_before_the_install(client, sandbox):
    client.headless(f"DECISION: {DECISION}", reply="NOTE: the old schema stays")
    sandbox.ledger("backfill")
    assert {("user", DECISION), ("assistant", "the old schema stays")} <= set(cards(sandbox))
