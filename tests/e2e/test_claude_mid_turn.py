"""What reaches the model inside a long turn, and inside a subagent."""

from rig.claude_api import SUMMARY, Call

PIN = "never write to the archive bucket"
WARNING = "mark what is settled"


def test_a_subagent_gets_the_pin_and_gives_no_card(claude):
    claude.install("plain")
    claude.sandbox.ledger("add", "constraint", PIN, "--pin")
    job = {"description": "Look", "prompt": "Count the exporters", "subagent_type": "general-purpose"}
    inside = claude.api.on(job["prompt"], "DECISION: by the subagent")
    chat = claude.headless("--allowedTools", "Agent")
    chat.turn("Delegate a search", Call("Agent", job))
    request = chat.reach(inside)
    assert PIN in request.digest
    assert "DECISION:" not in request.digest
    chat.turn("Carry on")
    assert claude.sandbox.ledger_json("list", "--kind", "decision") == []


def test_a_long_turn_gets_one_warning_for_a_tier_before_the_client_compacts(claude):
    claude.install("plain")
    reads = [Call("Read", {"file_path": str(claude.sandbox.write(f"{n}.txt", f"part {n}\n"))}) for n in range(6)]
    fills = [30_000, 110_000, 111_000, 112_000, 113_000, 180_000]
    cues = ["Read all the parts", *reads]
    steps = [claude.api.on(cue, read, tokens=fill) for cue, read, fill in zip(cues, reads, fills, strict=False)]
    last = claude.api.on(reads[-1], "All read.")
    chat = claude.headless()
    chat.send(cues[0])
    assert SUMMARY in chat.reach(last).text
    assert [step.request.text.count(WARNING) for step in (steps[1], steps[-1])] == [0, 1]
    assert SUMMARY not in steps[-1].request.text


def test_an_approved_plan_survives_a_compaction(claude):
    claude.install("plain")
    steps = [f"{n}. Move part {n} of the lexer to a file of its own" for n in range(1, 31)]
    claude.configure(showClearContextOnPlanAccept=True)
    chat = claude.terminal("--permission-mode", "plan")
    claude.approve_plan(chat, "Plan the split", "\n".join(["# Split the parser", "", *steps]))
    chat.compact()
    digest = chat.turn("Carry on").digest
    assert [step for step in steps if step not in digest] == []
