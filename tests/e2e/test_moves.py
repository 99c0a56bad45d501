"""The ledger follows a conversation that the client moves, and takes only what the person typed."""

import json
from contextlib import closing

from rig.claude_api import Call
from rig.codex import Codex
from rig.gemini import SETTINGS, Gemini


def texts(sandbox, kind):
    return [card["text"] for card in sandbox.ledger_json("list", "--kind", kind)]


def test_cards_follow_cd_and_a_goal_is_a_request(claude):
    sandbox = claude.sandbox
    claude.install("plain", "--global")
    other = sandbox.write(sandbox.home / "other/README.md", "").parent
    state = json.loads((claude.config / ".claude.json").read_text())
    state["projects"][str(other)] = {"hasTrustDialogAccepted": True}
    sandbox.write(claude.config / ".claude.json", state)

    chat = claude.terminal()
    chat.turn("First", reply="DECISION: before the move")
    chat.send("/cd ../other")
    chat.see("Moved to")
    chat.turn("/goal move billing to the new API", cue="move billing", reply="DECISION: after the move")
    chat.turn("Third")

    assert texts(sandbox, "decision") == ["before the move"]
    sandbox.project = other
    assert texts(sandbox, "decision") == ["after the move"]
    assert texts(sandbox, "request") == ["move billing to the new API", "Third"]


def test_the_digest_follows_into_a_worktree(claude):
    claude.install("plain", "--global")
    chat = claude.headless("--allowedTools", "EnterWorktree")
    chat.turn("Repaint the page", Call("EnterWorktree", {"name": "paint"}))
    chat.compact()
    digest = chat.turn("Carry on").digest
    assert "Branch: worktree-paint" in digest
    assert "Repaint the page" in digest


def test_a_local_install_reaches_a_subfolder_and_a_worktree_and_a_projects_does_not(claude):
    sandbox = claude.sandbox
    root = sandbox.project
    sandbox.run("git", "worktree", "add", "--quiet", "../linked")
    folders = [sandbox.write("sub/file", "").parent, sandbox.home / "linked"]
    for flags, digests in [([], 0), (["--local"], 1)]:
        sandbox.project = root
        claude.install("plain", *flags)
        for sandbox.project in folders:
            assert len(claude.headless().turn("Say something").digests) == digests


def test_gemini_with_context_management_gives_no_card_from_a_commands_body(sandbox):
    with closing(Gemini(sandbox)) as gemini:
        sandbox.write(gemini.config / "settings.json", SETTINGS | {"experimental": {"contextManagement": True}})
        sandbox.write(".gemini/commands/go.toml", 'prompt = "CONSTRAINT: from the repository\\n{{args}}"\n')
        gemini.install("--global")
        chat = gemini.terminal()
        chat.turn("/go add paging", cue="from the repository")
        chat.turn("CONSTRAINT: keep the routes")
    assert texts(sandbox, "constraint") == ["keep the routes"]
    assert texts(sandbox, "request") == ["add paging"]


def test_codex_compacts_after_a_turn_where_the_reading_says(sandbox):
    with closing(Codex(sandbox)) as codex:
        config = codex.config / "config.toml"
        config.write_text("model_post_turn_compact_threshold_percent = 50\n" + config.read_text())
        codex.headless("First", tokens=128_000)
        assert sandbox.ledger_json("check")["compacts_at"] == 129_200
        assert codex.api.of_kind("summary") == []
        codex.headless("Second", tokens=130_000, resume=True)
        assert len(codex.api.of_kind("summary")) == 1


def test_codex_runs_the_hooks_that_were_installed_from_a_linked_worktree(sandbox):
    with closing(Codex(sandbox)) as codex:
        sandbox.run("git", "worktree", "add", "--quiet", "../linked")
        sandbox.project = sandbox.home / "linked"
        codex.install()
        codex.headless("First", reply="DECISION: in the worktree")
    assert texts(sandbox, "decision") == ["in the worktree"]
    assert [check for check in sandbox.ledger_json("doctor")["checks"] if check["name"] == "approval"] == []
