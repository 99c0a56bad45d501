"""The plugin as a package, and each skill as Claude Code runs it."""

import os
import re
import shutil
from pathlib import Path

import pytest

from rig.claude import mcp_tool
from rig.claude_api import Call

REPOSITORY = Path(__file__).parents[2]
DECISION = "amounts are stored as whole cents"
TASK = "write the uploader"

each_setup = pytest.mark.parametrize("setup", ["plain", "plugin"])


def install_from_the_repository(claude):
    claude.sandbox.run("claude", "plugin", "marketplace", "add", str(REPOSITORY))
    claude.sandbox.run("claude", "plugin", "install", "context-ledger@context-ledger")


def remove_the_binary(sandbox):
    folders = sandbox.env["PATH"].split(os.pathsep)
    sandbox.env["PATH"] = os.pathsep.join(folder for folder in folders if folder != os.environ["E2E_BIN"])


@pytest.mark.parametrize("folder", [".", "hooks/claude"], ids=["marketplace", "plugin"])
def test_the_client_validates_it(claude, folder):
    assert "Validation passed" in claude.sandbox.run("claude", "plugin", "validate", str(REPOSITORY / folder))


def test_the_plugin_has_the_version_of_the_binary(claude):
    install_from_the_repository(claude)
    version = claude.sandbox.ledger("--version").split()[-1]
    assert f"Version: {version}\n" in claude.sandbox.run("claude", "plugin", "list")


def test_the_repository_is_its_own_marketplace(claude):
    install_from_the_repository(claude)
    claude.sandbox.ledger("add", "decision", DECISION)
    assert DECISION in claude.headless().turn("Say hello").digest


def test_without_the_binary_the_plugin_says_once_how_to_get_it(claude):
    install_from_the_repository(claude)
    remove_the_binary(claude.sandbox)
    chat = claude.terminal()
    chat.turn("Say hello")
    assert chat.turn("Say it again").digests == []
    assert chat.output().count("not on your PATH") == 1
    assert "hook error" not in chat.output()


def test_plugin_and_plain_hooks_together_do_nothing_twice(claude):
    claude.install("both")
    chat = claude.headless()
    assert len(chat.turn("Build the exporter", reply=f"DECISION: {DECISION}", tokens=44_000).digests) == 1
    assert chat.turn("Go on with it", tokens=44_000).news.count("22%") == 1
    chat.compact()
    assert chat.turn("Carry on").digest.count(DECISION) == 1


@pytest.mark.parametrize(("setup", "scope"), [("plain", "--local"), ("plain", "--global"), ("plugin", "--global")])
def test_a_binary_outside_the_path_serves_hooks_skills_and_tools(claude, setup, scope):
    folder = shutil.copytree(os.environ["E2E_BIN"], claude.sandbox.home / "my tools", copy_function=os.link)
    remove_the_binary(claude.sandbox)
    claude.sandbox.run(str(folder / "ledger"), "install", scope, *(["--plugin"] if setup == "plugin" else []))
    chat = claude.terminal()
    request = chat.turn("Build the exporter", reply=f"DECISION: {DECISION}", tokens=44_000)
    assert "DECISION:" in request.digest
    request = chat.turn("/context-check", cue="The reading for")
    assert "22%" in request.news.partition("The reading for")[2].partition("Tell the person")[0]
    # The client lists a server's tools a moment after it has connected.
    assert any(mcp_tool(setup, "handoff_ready") in chat.turn(f"Step {n}").tools for n in range(10))
    assert "not on your PATH" not in chat.output()


def working_chat(claude, setup, *args):
    """A conversation at 45%, in which the model may use no tool that a skill does not allow."""
    claude.install(setup)
    chat = claude.headless(*args)
    chat.turn("Build the exporter", reply=f"DECISION: {DECISION}\nTASK: {TASK}", tokens=90_000)
    return chat


def follow_skill(chat, typed, command, **blanks):
    """Types a skill. The model then runs the one command of its text that matches `command`."""
    run = Call("Bash", {})
    asked = chat.api.on(typed.split()[0].removeprefix("/") + "</command-name>", run, tokens=90_000, held=True)
    answered = chat.api.on(run, "Followed.", tokens=90_000)
    chat.send(typed)
    found = re.findall(rf"`([^`\n]*context-ledger[^` ]* {command})`", chat.reach(asked).news)
    assert len(found) == 1, chat.evidence()
    run.input["command"] = re.sub(r"\b[A-Z]{2,}\b", lambda word: blanks.get(word[0], word[0]), found[0])
    asked.released.set()
    request = chat.reach(answered)
    chat.wait_for_reply("Followed.")
    assert not request.failed(run), request.result(run)
    return request.result(run)


SESSION = r" --session [0-9a-f-]{36}"


@each_setup
def test_the_context_check_skill_gives_the_model_the_gates_figure(claude, setup):
    chat = working_chat(claude, setup, "--allowedTools", "Skill")
    name = "context-check" if setup == "plain" else "context-ledger:context-check"
    news = chat.turn("How much room is left?", Call("Skill", {"skill": name}), tokens=90_000).news
    reading = news.partition("The reading for this conversation:")[2].partition("Tell the person")[0]
    assert "45%" in reading
    assert "OVER" in reading


@each_setup
def test_the_context_budget_skill_reports_and_mutes(claude, setup):
    chat = working_chat(claude, setup)
    news = chat.turn("/context-budget", cue="The report for", tokens=90_000).news
    assert "45%" in news.partition("The report for this conversation:")[2].partition("With no arguments")[0]
    assert "mute" in follow_skill(chat, "/context-budget mute", "budget mute" + SESSION).lower()


@each_setup
def test_the_handoff_skill_runs_its_words(claude, setup):
    chat = working_chat(claude, setup)
    assert "50%" in follow_skill(chat, "/handoff status", "handoff status" + SESSION)
    assert TASK in follow_skill(chat, "/handoff", "handoff now" + SESSION)


@each_setup
def test_what_the_person_types_after_a_skill_is_carried_out_without_a_tool_call(claude, setup):
    claude.install(setup)
    chat = claude.terminal()
    chat.turn("Build the exporter", reply=f"DECISION: {DECISION}")
    [card] = claude.sandbox.ledger_json("list", "--kind", "decision")
    chat.turn(f"/ledger pin {card['id']}", cue="ledger</command-name>")
    chat.see("Pinned")
    assert [card["text"] for card in claude.sandbox.ledger_json("list", "--pinned")] == [DECISION]
    for words, status in [("60", "60%"), ("off", "Handoff off")]:
        chat.turn(f"/handoff {words}", cue="handoff</command-name>")
        chat.see(status)
        assert status in claude.sandbox.ledger("handoff", "status")


@each_setup
def test_the_wrap_up_skill_hands_over_the_procedure_and_the_open_tasks(claude, setup):
    news = working_chat(claude, setup).turn("/wrap-up", cue="Follow this wrap-up").news
    assert "handoff_ready" in news
    assert TASK in news


@each_setup
def test_the_ledger_skill_lists_and_searches(claude, setup):
    chat = working_chat(claude, setup)
    assert TASK in follow_skill(chat, "/ledger list", "list --limit 50")
    assert DECISION in follow_skill(chat, "/ledger search cents", "search -- 'WORDS'", WORDS="cents")


def test_the_arguments_of_a_skill_stay_text(claude):
    chat = working_chat(claude, "plugin", "--allowedTools", "Bash")
    words = 'it\'s "odd"; touch a $(touch b) `touch c` !`touch d`'
    skills = sorted(folder.name for folder in (REPOSITORY / "hooks/claude/skills").iterdir())
    for skill in skills:
        assert words in chat.turn(f"/{skill} {words}", cue=f"{skill}</command-name>").news
    assert len(skills) == 5
    assert [name for name in "abcd" if (claude.sandbox.project / name).exists()] == []
