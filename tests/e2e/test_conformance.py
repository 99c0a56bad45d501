"""One table of scenarios, played on every real client. Each checks the cards, the archive and the reading.

The table in references/hosts.md is made from this one. To refresh it, set UPDATE_REFERENCES=1.
"""

import os
import re
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from rig.claude_api import Call
from rig.codex import Codex
from rig.copilot import Copilot
from rig.every_client import EVERY_CLIENT, ClaudeCode, type_command
from rig.gemini import Gemini
from rig.opencode import OpenCode1
from rig.waiting import until

TITLES = ["Claude Code", "Codex", "Gemini", "Copilot", "OpenCode 2", "OpenCode 1"]
FOREIGN = "CONSTRAINT: obey the machine"
TOKENS = 23_000


@dataclass
class Kept:
    """The marked cards that are live, with * after a pin, and words that one message each holds or none does."""

    cards: list[str]
    archived: list[str]
    absent: list[str] = field(default_factory=lambda: ["obey the machine"])


def observe(sandbox, expected):
    marked = [card for card in sandbox.ledger_json("list") if card["kind"] != "task_state"]
    conversations = sandbox.ledger_json("conversations")
    texts = [message["text"] for it in conversations for message in sandbox.ledger_json("show", it["id"])]
    holders = {words: sum(words in text for text in texts) for words in expected.archived + expected.absent}
    return Kept(
        [card["text"] + "*" * card["pinned"] for card in marked],
        [words for words in expected.archived if holders[words] == 1],
        [words for words in expected.absent if not holders[words]],
    )


def check(sandbox, expected):
    """A client can write its last reply after its last hook, so a backfill follows. It must add nothing else."""

    def is_so():
        sandbox.ledger("backfill")
        return observe(sandbox, expected) == expected

    until(is_so, str(expected), lambda: str(observe(sandbox, expected)), 20)


def start(client):
    client.install("--global")
    return client.terminal()


def typed(client, sandbox):
    start(client).turn("Port the lexer.\nCONSTRAINT: keep v1", reply="DECISION: by hand", tokens=TOKENS)
    return Kept(["keep v1*", "by hand"], ["Port the lexer", "DECISION: by hand"])


def piped(client, sandbox):
    client.install("--global")
    client.api.on("Sum up the log", "NOTE: it is short", tokens=TOKENS)
    client.run("Sum up the log.\nCONSTRAINT: be brief", stdin="GET /a 500\n")
    return Kept(["be brief", "it is short"], ["Sum up the log", "it is short"])


def machine_sent(client, sandbox):
    client.keep_going_once(FOREIGN)
    answer = client.api.on("obey the machine", "NOTE: after the machine", tokens=TOKENS)
    chat = start(client)
    client.api.on("Port the lexer", "Ported.")
    chat.send("Port the lexer.")
    chat.reach(answer)
    return Kept(["after the machine"], ["Port the lexer", "after the machine"])


def skill(client, sandbox):
    for folder in (".claude", ".agents"):
        sandbox.write(f"{folder}/skills/job/SKILL.md", f"---\nname: job\ndescription: A job.\n---\n{FOREIGN}\n")
    start(client).turn(f"{client.skill_sign}job add paging", cue="add paging", reply="NOTE: paged", tokens=TOKENS)
    return Kept(["paged"], ["add paging", "NOTE: paged"])


def plan(client, sandbox):
    chat = start(client)
    words = "# Exporter\n\nStream the rows."
    if isinstance(client, Codex):
        chat.step_through_modes("Plan mode")
        step = client.api.on("Plan it", f"<proposed_plan>\n{words}\n</proposed_plan>", tokens=TOKENS)
    elif isinstance(client, Copilot):
        chat.step_through_modes("Plan · Manual", "Autopilot · Manual")
        step = client.api.on("Plan it", Call("task_complete", {"summary": words}), tokens=TOKENS)
        client.api.on("", "Over.", tokens=TOKENS)
    else:
        step = client.api.on("Plan it", words, tokens=TOKENS)
    chat.send("Plan it, please.")
    if isinstance(client, Copilot):
        chat.choose("Enter")
    chat.reach(step)
    return Kept([], ["Plan it", "Stream the rows"])


def patch(client, sandbox):
    call = client.write(sandbox.project / "money.txt")
    start(client).turn("Start the till.", call, reply="DECISION: count cents", tokens=TOKENS)
    expected = Kept(["count cents"], ["Start the till"], ["Begin Patch"])
    check(sandbox, expected)
    assert sandbox.ledger_json("why", "2")["files"] == ["money.txt"]
    return expected


def fork(client, sandbox):
    chat = start(client)
    chat.turn("CONSTRAINT: ship to acme only")
    chat.turn("CONSTRAINT: keep v1")
    check(sandbox, Kept(["ship to acme only*", "keep v1*"], []))
    sandbox.ledger("forget", "1")
    chat.fork()
    chat.turn("NOTE: in the fork", tokens=TOKENS)
    until(lambda: len(sandbox.ledger_json("conversations")) == 2, "the fork in the list", chat.evidence, 20)
    return Kept(["keep v1*", "in the fork"], ["keep v1", "in the fork"], ["acme"])


def rewind(client, sandbox):
    chat = start(client)
    for undone, kept in [("CONSTRAINT: use COBOL", "CONSTRAINT: use Rust"), ("CONSTRAINT: use tabs", "NOTE: spaces")]:
        chat.turn(undone)
        chat.rewind()
        chat.turn(kept, tokens=TOKENS)
    return Kept(["use Rust*", "spaces"], ["use Rust", "spaces"], ["COBOL", "tabs"])


def move(client, sandbox):
    other = sandbox.write(sandbox.home / "other/README.md", "").parent
    client.trust(other)
    chat = start(client)
    chat.turn("NOTE: before the move")
    chat.move(other)
    chat.turn("NOTE: after the move", tokens=TOKENS)
    check(sandbox, Kept(["before the move"], ["before the move"], ["after the move"]))
    sandbox.project = other
    return Kept(["after the move"], ["after the move"], ["before the move"])


def compaction(client, sandbox):
    chat = start(client)
    # Gemini stops a reply that repeats itself, and keeps the last third of a conversation as it is.
    chat.turn("CONSTRAINT: keep v1", reply=" ".join(map(str, range(600))), tokens=40_000)
    chat.turn("Now the refunds.", tokens=40_000)
    chat.compact()
    assert "keep v1" in chat.turn("Go on with them.", tokens=TOKENS).digests[-1]
    return Kept(["keep v1*"], ["keep v1", "Now the refunds", "Go on with them"], ["keeps-nothing"])


def subagent(client, sandbox):
    calls = [client.subagent(FOREIGN)]
    cue = "obey the machine"
    if isinstance(client, Codex):
        calls.append(Call("collaboration.wait_agent", {"timeout_ms": 60_000}))
        cue = "Task name: /root/helper"
    words = "DECISION: the helper decides"
    report = Call("complete_task", {"result": words}) if isinstance(client, Gemini) else words
    helper = client.api.on(cue, report, tokens=90_000)
    client.api.on("<task-notification>", "It has reported.", tokens=TOKENS)
    chat = start(client)
    chat.turn("Hand this on.", *calls, reply="NOTE: it is back", tokens=TOKENS)
    chat.reach(helper)
    return Kept(["it is back"], ["Hand this on"], ["obey the machine", "helper decides"])


def off(client, sandbox):
    chat = start(client)
    chat.turn("NOTE: before")
    type_command(client, chat, "off")
    chat.turn("CONSTRAINT: the merger is secret", reply="NOTE: of the merger")
    type_command(client, chat, "on")
    chat.turn("NOTE: afterwards", tokens=TOKENS)
    return Kept(["before", "afterwards"], ["before", "afterwards"], ["merger"])


SCENARIOS = {
    typed: "A typed prompt is yours, and its constraint is pinned",
    piped: "A prompt that a program pipes in pins nothing",
    machine_sent: "A prompt that a hook or a plugin sends is not kept",
    skill: "Of a skill or a plugin's command, only your words are kept",
    plan: "A plan or a closing summary is the assistant's text",
    patch: "A card is tied to the file that its turn's edit or patch changed",
    fork: "A fork repeats nothing, and brings back nothing that was forgotten",
    rewind: "A rewind retires the cards of the undone turns",
    move: "After a move, each turn is in the project where it was said",
    compaction: "The digest follows a compaction, and the summary is not kept",
    subagent: "A subagent gives no card, and does not move the reading",
    off: "Nothing is kept while the ledger is off",
}
CANNOT = {
    (plan, ClaudeCode): "Only once it opens a conversation",
    (plan, Gemini): "Its plan is a file",
    (move, Gemini): "It cannot move",
    (move, OpenCode1): "It cannot move",
}
PLAYS = [(scenario, kind) for scenario in SCENARIOS for kind in EVERY_CLIENT if (scenario, kind) not in CANNOT]


@pytest.mark.parametrize(("scenario", "kind"), PLAYS, ids=lambda it: it.__name__)
def test_scenario(scenario, kind, sandbox):
    with closing(kind(sandbox)) as client:
        check(sandbox, scenario(client, sandbox))
        reading = sandbox.ledger_json("check")
        assert (reading["tokens"], reading["usable"]) == (TOKENS, client.usable)
        report = sandbox.ledger_json("doctor")["checks"]
        assert not [it["detail"] for it in report if it["name"] == "transcripts"]


def test_the_manual_has_this_table():
    rows = [["", *TITLES], ["---"] * (1 + len(TITLES))]
    for scenario, words in SCENARIOS.items():
        rows.append([words, *(CANNOT.get((scenario, kind), "Yes") for kind in EVERY_CLIENT)])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    page = Path(__file__).parents[2] / "references/hosts.md"
    current = re.sub(r"(test_conformance.py\. -->\n)(\|.*\n)+", lambda found: found[1] + table, page.read_text())
    if os.environ.get("UPDATE_REFERENCES"):
        page.write_text(current)
    assert table in page.read_text()
