"""The gate, the emergency and the status line, on the figures that Claude Code really gives."""

import json

import pytest

from rig.claude import MODEL_1M, MODEL_200K
from rig.claude_api import Call
from rig.waiting import until

GATED = "superpowers:executing-plans"
SKILL_BODY = "the-body-of-the-gated-skill"


def with_gated_skill(sandbox):
    """The flags that load a plugin with a skill of the gated name."""
    plugin = sandbox.root / "superpowers"
    sandbox.write(plugin / ".claude-plugin/plugin.json", {"name": "superpowers"})
    sandbox.write(plugin / "skills/executing-plans/SKILL.md", f"---\ndescription: Runs a plan\n---\n{SKILL_BODY}\n")
    return "--plugin-dir", str(plugin), "--allowedTools", "Skill"


def call_gated_skill(claude, tokens, model=MODEL_200K):
    chat = claude.headless(*with_gated_skill(claude.sandbox), model=model)
    chat.turn("Write the plan", tokens=tokens)
    return chat.turn("Execute the plan", Call("Skill", {"skill": GATED}), tokens=tokens).news


@pytest.mark.parametrize(
    ("setup", "model", "tokens"),
    [("plain", MODEL_200K, 90_000), ("plain", MODEL_1M, 180_000), ("plugin", MODEL_200K, 90_000)],
)
def test_a_gated_skill_is_denied_at_45_percent(claude, setup, model, tokens):
    claude.install(setup)
    news = call_gated_skill(claude, tokens, model)
    assert "Context gate DENIED — 45% used (threshold: 30%)." in news
    assert SKILL_BODY not in news


@pytest.mark.parametrize("setup", ["plain", "both"])
def test_a_gated_skill_runs_at_20_percent(claude, setup):
    claude.install(setup)
    news = call_gated_skill(claude, 40_000)
    assert news.count("Context gate: 20% — CLEAR to proceed.") == 1
    assert SKILL_BODY in news


def test_a_gated_skill_that_the_person_types_runs_with_a_warning(claude):
    claude.install("plain")
    chat = claude.headless(*with_gated_skill(claude.sandbox))
    chat.turn("Write the plan", tokens=90_000)
    news = chat.turn(f"/{GATED}", cue=SKILL_BODY).news
    assert "Context gate" in news
    assert "45%" in news


# Each figure is a little short of the point where the client compacts: 167k and 367k.
@pytest.mark.parametrize(("model", "tokens", "percent"), [(MODEL_200K, 162_000, 81), (MODEL_1M, 356_000, 89)])
def test_the_emergency_blocks_once_before_the_client_compacts(claude, model, tokens, percent):
    claude.install("plain")
    chat = claude.terminal(model=model)
    read = Call("Read", {"file_path": str(claude.sandbox.project / "README.md")})
    claude.api.on("Read everything", read, tokens=tokens)
    claude.api.on(read, "I have read it.", tokens=tokens)
    blocked = claude.api.on("Stop hook feedback", "State saved.", tokens=tokens)
    chat.send("Read everything")
    assert f"{percent}%" in chat.reach(blocked).news
    chat.wait_for_reply("State saved.")
    chat.see("/compact")

    chat.turn("One more thing", tokens=tokens)
    assert chat.turn("And another", tokens=tokens).text.count("Stop hook feedback") == 1
    assert claude.api.of_kind("summary") == []


@pytest.mark.parametrize(
    ("model", "tokens", "percent"),
    [
        (MODEL_200K, 91_400, 46),
        ("claude-sonnet-4-5", 88_600, 44),
        (MODEL_1M, 120_000, 30),
        ("claude-opus-4-7[1m]", 120_000, 30),
        ("claude-sonnet-4-6[1m]", 120_000, 12),
        ("a-model-nobody-knows", 120_000, 12),
    ],
)
def test_our_percent_is_that_of_the_clients_status_line(claude, model, tokens, percent):
    sandbox = claude.sandbox
    payloads = sandbox.write(sandbox.root / "status.jsonl", "")
    command = f"{{ cat; echo; }} | tee -a {payloads} | ledger statusline"
    claude.configure(statusLine={"type": "command", "command": command})
    claude.install("plain")
    chat = claude.terminal(model=model)
    chat.turn("Say hello", tokens=tokens)

    def the_clients_percent():
        lines = payloads.read_text().split("\n")[:-1]
        return next(filter(None, (json.loads(line)["context_window"]["used_percentage"] for line in lines if line)), 0)

    assert until(the_clients_percent, "the client's figure", chat.evidence) == percent
    until(lambda: f" {percent}%" in chat.footer(), "our status line", chat.evidence)
    until(lambda: sandbox.ledger_json("check")["tokens"] == tokens, "the reply to reach the disk", chat.evidence)
    assert round(sandbox.ledger_json("check")["percent"]) == percent


def test_the_installed_status_line_shows_the_fill_and_the_handoff(claude):
    claude.install("plain", "--statusline")
    chat = claude.terminal()
    chat.turn("Say hello", tokens=44_000)
    until(lambda: "22%" in chat.footer(), "our status line", chat.evidence)
    assert "Handoff offered at 50%" in chat.footer()
