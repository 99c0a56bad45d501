"""`ledger browse` in a terminal."""

from contextlib import closing

import pytest

from rig.scripted_chat import ScriptedChat
from rig.terminal import Terminal
from rig.waiting import until

ESCAPES = "\x1b]0;owned\x07\x1b[2J\x1b[31mred"


@pytest.fixture
def screen(sandbox):
    chat = ScriptedChat(sandbox, "billing")
    chat.turn("Add retries. Never retry a refund.", "They back off now.\nDECISION: Retry three times", 20_000)
    chat.turn("Colour the log", f"NOTE: The log held {ESCAPES} once", 21_000)
    terminal = Terminal(sandbox, "ledger", "browse", columns=80, rows=24)
    terminal.see("type to search")
    yield terminal
    terminal.close()


def live(sandbox, *flags):
    return [card["text"] for card in sandbox.ledger_json("list", *flags)]


def test_search_pin_edit_undo_and_quit_before_and_after_a_resize(sandbox, screen):
    screen.type("thre")
    until(lambda: not screen.shows("Colour the log"), "only the match", screen.screen)
    screen.see("They back off now.")
    screen.press("Enter", "p")
    screen.see("1 pinned")
    assert live(sandbox, "--pinned") == ["Retry three times"]
    # It holds no lock while it waits.
    sandbox.ledger("add", "note", "from another terminal")

    screen.resize(120, 12)
    until(lambda: 120 in map(len, screen.screen().splitlines()), "the wider frame", screen.screen)
    screen.press("e")
    screen.type(", then stop")
    screen.press("Enter")
    screen.see("Replaced #2")
    assert live(sandbox, "--pinned") == ["Retry three times, then stop"]
    screen.press("u")
    screen.see("Undone")
    assert live(sandbox, "--pinned") == ["Retry three times"]
    screen.press("u")
    screen.see("0 pinned")
    screen.press("q")
    until(screen.has_ended, "the end", screen.screen)
    assert not screen.shows("Search:")


def test_a_line_of_the_person_becomes_a_card_that_can_be_closed_and_forgotten(sandbox, screen):
    screen.type("refund")
    screen.press("Enter", "c", "Down", "c")
    screen.see("Added constraint")
    assert live(sandbox, "--kind", "constraint") == ["Never retry a refund."]
    screen.press("d")
    screen.see("Retired")
    screen.press("f")
    screen.see("There is no undo. y/n")
    screen.press("y")
    screen.see("Forgot it")
    assert live(sandbox, "--kind", "constraint", "--all") == []


def test_text_stays_text(screen):
    screen.see("]0;owned[2J[31mred")
    screen.type("owned")
    screen.see("m4 assistant")
    screen.see("Search: owned")


def test_the_review_shows_only_what_needs_a_decision_and_a_key_settles_it(sandbox, screen):
    for size in (100, 500):
        sandbox.ledger("add", "decision", f"The Redis queue holds {size} invoices for each tenant")
    screen.press("Enter", "r")
    screen.see("y runs: ledger retire")
    assert screen.shows("conflict")
    assert not screen.shows("Retry three times")
    screen.press("y")
    screen.see("Nothing needs a decision.")
    assert [text for text in live(sandbox) if "Redis" in text] == ["The Redis queue holds 500 invoices for each tenant"]
    screen.press("u")
    screen.see("conflict")


def test_a_paste_is_text_and_keys_that_come_before_the_question_forget_nothing(sandbox, screen):
    screen.paste("three\nfyi this is old")
    screen.see("Search: three fyi this is old")
    screen.press("C-u")
    screen.type("three\rfy/!")
    screen.see("Search: three!")
    assert live(sandbox, "--kind", "decision") == ["Retry three times"]


def test_the_terminal_is_restored_after_a_signal(sandbox):
    script = "ledger browse </dev/tty & read -r _ <go; kill $!; wait; stty -a | grep -o ' icanon'; sleep 60"
    sandbox.run("mkfifo", "go")
    terminal = Terminal(sandbox, "sh", "-c", script)
    terminal.see("type to search")
    (sandbox.project / "go").write_text("\n")
    terminal.see("icanon")
    assert not terminal.shows("type to search")
    terminal.close()


def test_a_path_lists_the_turns_behind_it_with_their_files(sandbox):
    chat = ScriptedChat(sandbox, "cart")
    chat.turn("Round the prices", "Rounded.", 20_000, changes=sandbox.write("cart.rs", "round\n"))
    with closing(Terminal(sandbox, "ledger", "browse", "cart.rs", columns=100, rows=24)) as terminal:
        for words in ("c1 changed it on", "Round the prices", "Changed: cart.rs"):
            terminal.see(words)
