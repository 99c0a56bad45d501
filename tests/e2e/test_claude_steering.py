"""What the person sees and switches in the real client."""

from rig.waiting import until


def test_each_line_appears_once_with_two_installs(claude):
    claude.install("both")
    claude.sandbox.ledger("add", "note", "the staging host is slow")
    chat = claude.terminal()
    chat.turn("Choose", reply="DECISION: use tabs")
    chat.turn("Say no more")
    screen = chat.output()
    assert [screen.count(line) for line in ("Ledger: loaded 1 card", "Ledger: saved #3", "Ledger:")] == [1, 1, 2]


def test_a_global_pin_reaches_two_projects(claude):
    sandbox = claude.sandbox
    claude.install("plain", "--global")
    sandbox.ledger("add", "constraint", "answer in French", "--global", "--pin")
    projects = [sandbox.project, sandbox.write(sandbox.home / "other/README.md", "").parent]
    for project in projects:
        sandbox.project = project
        assert "answer in French" in claude.headless().turn("Say something").digest


def test_the_handoff_waits_for_the_answer(claude):
    claude.install("plugin")
    wrap_up = claude.api.on("handoff_ready", "Wrapping up.")
    claude.api.on("Clean the schema", "Shall I drop the table?", tokens=104_000)
    chat = claude.terminal()
    chat.send("Clean the schema")
    chat.wait_for_reply("Shall I drop the table?")
    answered = claude.api.on("Yes, drop it", "It is dropped.", tokens=105_000)
    chat.send("Yes, drop it")
    until(lambda: wrap_up.request, "the wrap-up", chat.evidence)
    assert claude.api.of_kind("turn")[1:3] == [answered.request, wrap_up.request]
