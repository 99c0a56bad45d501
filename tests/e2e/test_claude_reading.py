"""The table of windows against the client's own answer, so that a new pinned version shows what changed."""

import pytest

from rig.waiting import until

LARGE = "claude-opus-5-6"
PROFILE = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc"

# The model, variables, the project's settings, and then what is usable and where the client compacts.
CASES = [
    (LARGE, {}, {}, 400_000, 367_000),
    (LARGE, {"DISABLE_AUTO_COMPACT": "1"}, {}, 1_000_000, None),
    (LARGE, {}, {"autoCompactEnabled": False}, 1_000_000, None),
    ("claude-sonnet-4-6", {"DISABLE_AUTO_COMPACT": "1"}, {}, 200_000, None),
    ("claude-sonnet-4-6", {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, {}, 200_000, 179_000),
    ("claude-sonnet-4-6[1m]", {}, {}, 1_000_000, 967_000),
    ("claude-mythos-5", {}, {}, 400_000, 367_000),
    (LARGE, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "200k"}, {}, 200_000, 167_000),
    (LARGE, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "50000"}, {}, 100_000, 67_000),
    (LARGE, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, {}, 1_000_000, 500_000),
    (LARGE, {}, {"autoCompactWindow": 150_000}, 150_000, 117_000),
    (LARGE, {}, {"autoCompactWindow": 50_000}, 400_000, 367_000),
    ("glm-5", {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "128000"}, {}, 128_000, 95_000),
    ("claude-opus-9", {}, {}, 1_000_000, 967_000),
    (PROFILE, {}, {}, 1_000_000, 967_000),
]


@pytest.mark.parametrize("setup", ["plain", "plugin"])
@pytest.mark.parametrize(("model", "variables", "settings", "usable", "compacts_at"), CASES)
def test_the_reading_is_the_clients(claude, setup, model, variables, settings, usable, compacts_at):
    claude.install(setup, "--global")
    claude.sandbox.env |= variables
    claude.sandbox.write(".claude/settings.json", settings)
    claude.headless(model=model).turn("Say something", tokens=5000)

    def reading():
        found = claude.sandbox.ledger_json("check")
        return found if setup == "plain" or found["usable_source"] == "host" else None

    found = until(reading, "the client's own answer")
    assert (found["usable"], found["compacts_at"] if found["compacts"] else None) == (usable, compacts_at)
