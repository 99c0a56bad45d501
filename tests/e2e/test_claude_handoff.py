"""The handoff in Claude Code's terminal: wrap up, compact, carry on."""

import pytest

from rig.claude import mcp_tool
from rig.claude_api import SUMMARY, Call
from rig.waiting import until

FULL = 120_000
DECISION = "amounts are stored as whole cents"
INSTRUCTIONS = "keep-the-exporter-details"
KICKOFF = "Continue with the uploader, step three"
HANDOFF = "# Handoff\nThe parser works. The uploader is next.\n"
# Only the wrap-up procedure names this argument.
WRAP_UP = "kickoffPrompt"


def start(claude, setup):
    """A client whose person has allowed the tool."""
    return claude.terminal("--allowedTools", mcp_tool(setup, "handoff_ready"))


def ready(claude, setup, mode="continue"):
    claude.sandbox.write(".claude/handoff.md", HANDOFF)
    arguments = {"mode": mode, "compactInstructions": INSTRUCTIONS, "kickoffPrompt": KICKOFF}
    return Call(mcp_tool(setup, "handoff_ready"), {"handoffPath": ".claude/handoff.md", **arguments})


def script_wrap_up(claude, call):
    claude.api.on(WRAP_UP, call, tokens=FULL)
    return claude.api.on(call, "Wrapped up.", tokens=FULL)


def fill_to_60_percent(claude, chat):
    """A turn with a tool call, so that its fill is on disk when Stop fires."""
    read = Call("Read", {"file_path": str(claude.sandbox.project / "README.md")})
    claude.api.on("Build the exporter", read, tokens=FULL)
    claude.api.on(read, f"DECISION: {DECISION}\n\nThe parser works.", tokens=FULL)
    chat.send("Build the exporter")


def times_sent(claude, text):
    return sum(request.news.count(text) > 0 for request in claude.api.of_kind("turn"))


def assert_quiet(claude, chat, tokens):
    """Two more turns, which must be the only requests."""
    until(lambda: not claude.sandbox.is_running("hook", "kickoff"), "the kickoff hook to end")
    before = len(claude.api.of_kind("turn")), len(claude.api.of_kind("summary"))
    chat.turn("A small question", tokens=tokens)
    chat.turn("Another small question", tokens=tokens)
    assert (len(claude.api.of_kind("turn")) - 2, len(claude.api.of_kind("summary"))) == before, chat.evidence()


def assert_carried_on(claude, chat, kickoff):
    request = chat.reach(kickoff)
    chat.wait_for_reply("Carrying on.")
    [summary] = claude.api.of_kind("summary")
    assert summary.news.count(INSTRUCTIONS) == 1
    assert SUMMARY in request.text
    assert DECISION in request.digest
    assert request.text.count(KICKOFF) == 1
    assert_quiet(claude, chat, 20_000)
    assert (times_sent(claude, WRAP_UP), times_sent(claude, KICKOFF)) == (1, 1)
    assert not [card for card in claude.sandbox.ledger_json("list", "--all") if KICKOFF in card["text"]]


@pytest.mark.parametrize("setup", ["plugin", "both"])
def test_the_plugin_hands_off_with_nobody_typing(claude, setup):
    claude.install(setup)
    # This client asks before every write and every MCP call, and nobody is there to answer.
    chat = claude.terminal()
    arguments = {"mode": "continue", "compactInstructions": INSTRUCTIONS, "kickoffPrompt": KICKOFF}
    script_wrap_up(claude, Call(mcp_tool(setup, "handoff_ready"), {"handoffText": HANDOFF, **arguments}))
    kickoff = claude.api.on(KICKOFF, "Carrying on.")
    fill_to_60_percent(claude, chat)
    assert_carried_on(claude, chat, kickoff)
    assert (claude.sandbox.project / ".claude/handoff.md").read_text() == HANDOFF


def test_plain_hooks_hand_off_with_a_typed_compact(claude):
    claude.install("plain")
    claude.sandbox.ledger("config", "set", "--project", "handoff.mode", "auto")
    chat = start(claude, "plain")
    script_wrap_up(claude, ready(claude, "plain"))
    kickoff = claude.api.on(KICKOFF, "Carrying on.")
    fill_to_60_percent(claude, chat)
    chat.wait_for_reply("Wrapped up.")
    assert "/compact" in chat.output().rpartition("Wrapped up.")[2]
    assert claude.api.of_kind("summary") == []
    chat.send("/compact")
    assert_carried_on(claude, chat, kickoff)


def test_plain_hooks_only_offer_the_handoff_by_default(claude):
    claude.install("plain")
    chat = start(claude, "plain")
    fill_to_60_percent(claude, chat)
    chat.wait_for_reply("The parser works.")
    chat.see("/handoff")
    assert_quiet(claude, chat, FULL)
    assert times_sent(claude, WRAP_UP) == 0


@pytest.mark.parametrize("setup", ["plugin", "plain"])
def test_escape_during_the_wrap_up_cancels_it(claude, setup):
    claude.install(setup)
    claude.sandbox.ledger("config", "set", "--project", "handoff.mode", "auto")
    chat = start(claude, setup)
    wrap_up = claude.api.on(WRAP_UP, "Too late.", held=True)
    fill_to_60_percent(claude, chat)
    chat.reach(wrap_up)
    chat.terminal.press("Escape")
    chat.wait_until_idle()
    assert_quiet(claude, chat, FULL)
    chat.see("/handoff")
    chat.compact()
    assert INSTRUCTIONS not in claude.api.of_kind("summary")[0].news
    assert_quiet(claude, chat, 20_000)


def test_ask_mode_offers_the_command_and_spares_a_half_typed_prompt(claude):
    claude.install("plugin")
    claude.sandbox.ledger("config", "set", "--project", "handoff.mode", "ask")
    chat = claude.terminal()
    chat.turn("Build the exporter", tokens=FULL)
    chat.wait_for_draft("/handoff")

    chat = claude.terminal()
    reply = claude.api.on("Build the importer", "Built.", tokens=FULL, held=True)
    chat.send("Build the importer")
    chat.reach(reply)
    chat.type("half a thought")
    reply.released.set()
    chat.see("/handoff")
    chat.type(", and the rest")
    assert chat.draft() == "half a thought, and the rest"
    assert times_sent(claude, WRAP_UP) == 0


def test_the_wrap_up_skill_starts_the_chain_below_the_threshold(claude):
    claude.install("plugin")
    chat = claude.terminal()
    chat.turn("Build the exporter", reply=f"DECISION: {DECISION}")
    script_wrap_up(claude, ready(claude, "plugin"))
    kickoff = claude.api.on(KICKOFF, "Carrying on.")
    chat.send("/wrap-up")
    assert DECISION in chat.reach(kickoff).digest
    chat.wait_for_reply("Carrying on.")
    assert_quiet(claude, chat, 20_000)


def test_a_failed_compaction_sends_no_kickoff(claude):
    claude.install("plugin")
    chat = start(claude, "plugin")
    script_wrap_up(claude, ready(claude, "plugin"))
    refusal = claude.api.on(INSTRUCTIONS, kind="summary", refused=True)
    fill_to_60_percent(claude, chat)
    chat.reach(refusal)
    chat.see("cancelled")
    assert_quiet(claude, chat, FULL)
    assert times_sent(claude, KICKOFF) == 0


def test_the_persons_ask_rule_wins_over_our_approval(claude):
    call = ready(claude, "plugin")
    claude.configure(permissions={"ask": [call.tool]})
    claude.install("plugin")
    chat = claude.terminal()
    reported = script_wrap_up(claude, call)
    fill_to_60_percent(claude, chat)
    chat.see("Do you want to proceed?")
    assert reported.request is None


def test_handoff_off_holds_for_the_conversation(claude):
    claude.install("plugin")
    chat = claude.terminal()
    chat.turn("/handoff off", cue="handoff</command-name>")
    chat.see("Handoff off")
    chat.turn("Build the exporter", tokens=FULL)
    assert_quiet(claude, chat, FULL)
    assert times_sent(claude, WRAP_UP) == 0


def test_a_headless_conversation_is_never_handed_off(claude):
    claude.install("plugin")
    chat = claude.headless()
    chat.turn("Build the exporter", tokens=FULL)
    assert_quiet(claude, chat, FULL)
    assert times_sent(claude, WRAP_UP) == 0


def end_the_day(claude, setup):
    claude.install(setup)
    chat = start(claude, setup)
    call = ready(claude, setup, mode="end")
    assert not chat.turn("That is all for today", call).failed(call)
    return chat


def test_an_end_handoff_fills_the_next_prompt_box(claude):
    end_the_day(claude, "plugin").exit()
    scheduled = claude.headless()
    assert KICKOFF not in scheduled.turn("Run the nightly job").text
    scheduled.close()

    # Nobody sends it here, so it is still there for the conversation after.
    unused = start(claude, "plugin")
    unused.wait_for_draft(KICKOFF)
    unused.close()

    chat = start(claude, "plugin")
    chat.wait_for_draft(KICKOFF)
    kickoff = claude.api.on(KICKOFF, "Carrying on.")
    chat.terminal.press("Enter")
    chat.reach(kickoff)
    chat.wait_for_reply("Carrying on.")
    chat.exit()
    assert KICKOFF not in start(claude, "plugin").turn("Something new").text
    assert claude.api.of_kind("summary") == []


def test_an_end_handoff_fills_the_prompt_box_after_clear(claude):
    chat = end_the_day(claude, "plugin")
    chat.clear()
    chat.wait_for_draft(KICKOFF)


def test_an_end_handoff_arrives_with_the_next_digest(claude):
    end_the_day(claude, "plain").exit()
    scheduled = claude.headless()
    assert KICKOFF not in scheduled.turn("Run the nightly job").text
    scheduled.close()

    chat = start(claude, "plain")
    assert KICKOFF in chat.turn("Good morning").text.partition("</context-ledger>")[2]
    chat.exit()
    assert KICKOFF not in start(claude, "plain").turn("Something new").text


@pytest.mark.parametrize("setup", ["plugin", "plain"])
def test_handoff_ready_is_listed_and_binds_to_the_conversation_after_clear(claude, setup):
    claude.install(setup)
    chat = start(claude, setup)
    call = ready(claude, setup)
    chat.turn("A first conversation")
    chat.clear()
    assert call.tool in chat.turn("Build the exporter", reply=f"DECISION: {DECISION}").tools
    kickoff = claude.api.on(KICKOFF, "Carrying on.")
    assert not chat.turn("Hand this off", call).failed(call)
    if setup == "plain":
        chat.send("/compact")
    assert DECISION in chat.reach(kickoff).digest
    assert INSTRUCTIONS in claude.api.of_kind("summary")[0].news


def test_a_subagent_cannot_report_ready(claude):
    claude.install("plugin")
    call = ready(claude, "plugin")
    chat = claude.headless("--allowedTools", call.tool)
    claude.api.on("Delegate it", Call("Agent", {"description": "Help", "prompt": "You are the helper"}))
    claude.api.on("You are the helper", call)
    answer = claude.api.on(call, "It was refused.")
    chat.send("Delegate it")
    request = chat.reach(answer)
    assert request.failed(call)
    assert "subagent" in request.result(call)
