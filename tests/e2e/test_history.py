"""From the code to the conversation, and from one real client to the next."""

import time
from contextlib import closing

import pytest

from rig.claude_api import Call
from rig.codex import Codex
from rig.every_client import EVERY_CLIENT, ClaudeCode
from rig.gemini import Gemini
from rig.opencode import OpenCode
from rig.server import LIMIT_WORDS
from rig.waiting import until


def test_a_commit_of_the_agents_leads_to_its_turn_and_the_persons_own_to_none(claude):
    sandbox = claude.sandbox
    claude.install("plain", "--global")
    sandbox.run("git", "checkout", "--quiet", "-b", "side")
    chat = claude.headless("--allowedTools", "Bash,Write")
    write = Call("Write", {"file_path": str(sandbox.project / "cart.py"), "content": "UNIT = 'cents'\n"})
    commit = Call("Bash", {"command": "git add cart.py && git commit -m 'Add a cart'"})
    chat.turn("Keep money whole", write, commit, reply="DECISION: store money in cents")
    chat.turn("Thanks, and what is next?")
    # A commit's time is in whole seconds.
    time.sleep(1.1)
    for line in [
        "git commit --amend -m Reworded",
        "git checkout main && echo mine >notes.md && git add notes.md && git commit -m Alone",
        "git rebase main side && git mv cart.py basket.py && git commit -m Rename",
    ]:
        sandbox.run("sh", "-ec", line)

    (hit,) = sandbox.ledger_json("blame", "basket.py:1")
    assert hit["request"]["text"] == "Keep money whole"
    assert [card["text"] for card in hit["cards"]] == ["store money in cents"]
    assert sandbox.ledger_json("blame", "main") == sandbox.ledger_json("blame", "HEAD") == []


def stop_at_a_limit(client, chat):
    client.api.server.is_at_limit = True
    chat.send("Now add the refund route")
    until(lambda: client.api.server.refusals, "a refused request", chat.evidence)

    def ending():
        return client.sandbox.ledger_json("continue")["ending"]

    # Gemini records no failure, so its turn counts only once the client is gone.
    if isinstance(client, Gemini):
        chat.close()
    expected = "client_gone" if isinstance(client, Gemini) else "usage_limit"
    until(lambda: ending() == expected, expected, chat.evidence)


@pytest.mark.parametrize("kind", EVERY_CLIENT)
def test_a_usage_limit_is_known_and_continue_is_heard(sandbox, kind):
    with closing(kind(sandbox)) as client:
        client.install("--global")
        chat = client.terminal()
        chat.turn("Add the model", client.write(sandbox.project / "model.py"))
        stop_at_a_limit(client, chat)
        chat.close()
        client.api.server.is_at_limit = False
        chat = client.terminal()
        command = f"{client.skill_sign}ledger continue"
        request = chat.turn(command, client.shell("true"), cue="continue")
    assert "It changed: model.py" in request.text
    assert "Now add the refund route" in request.text


def plan_in(client):
    plan = "# Refunds\n\n1. First the model\n2. Then the route"
    if not isinstance(client, Codex):
        chat = client.terminal("--permission-mode", "plan")
        client.claude.approve_plan(chat, "Plan it", plan)
        return chat
    chat = client.terminal()
    chat.step_through_modes("Plan mode")
    step = client.api.on("Plan it", f"<proposed_plan>\n{plan}\n</proposed_plan>")
    chat.send("Plan it")
    chat.reach(step)
    begun = client.api.on("Implement the plan", "Begun.")
    chat.see("Implement this plan")
    chat.choose("Enter")
    chat.reach(begun)
    chat.wait_for_reply("Begun.")
    return chat


@pytest.mark.parametrize(("first", "second"), [(ClaudeCode, Codex), (Codex, OpenCode)])
def test_continue_in_another_client_gives_the_plan_the_request_and_the_files(sandbox, first, second):
    with closing(first(sandbox)) as old, closing(second(sandbox)) as new:
        if isinstance(old, ClaudeCode):
            old.claude.configure(showClearContextOnPlanAccept=True)
        for client in (old, new):
            client.install("--global")
        chat = plan_in(old)
        chat.turn("Add the model", old.write(sandbox.project / "model.py"))
        stop_at_a_limit(old, chat)
        request = new.terminal().turn(f"{new.skill_sign}ledger continue", cue="continue")
    for words in ["Then the route", "Now add the refund route", "It changed: model.py", "stopped at a usage limit"]:
        assert words in request.text
    assert LIMIT_WORDS not in request.text
