"""The command line with its real readers: a terminal, three shells and man."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import unicodedata
from contextlib import closing

import pytest

from rig.scripted_chat import ScriptedChat
from rig.terminal import Terminal
from rig.waiting import PATIENCE


def on_terminal(sandbox, columns, *args, **variables):
    """Every byte that the command writes to a terminal of this width."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, columns))
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = sandbox.env | variables
    with subprocess.Popen(["ledger", *args], env=env, cwd=sandbox.project, start_new_session=True, **ends) as command:
        os.close(theirs)
        written = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                written += chunk
        assert command.wait(PATIENCE) == 0
    os.close(ours)
    return written.decode()


def cells(line):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in line)


def test_a_terminal_gets_colour_unless_no_color_is_set(sandbox):
    for verb in ("stats", "--help"):
        assert "\x1b[" in on_terminal(sandbox, 80, verb)
        assert "\x1b" not in on_terminal(sandbox, 80, verb, NO_COLOR="1")


@pytest.mark.parametrize("columns", [40, 60, 80, 120])
def test_tables_and_help_fit_the_terminal(sandbox, columns):
    sandbox.ledger("add", "constraint", "Keep the backwards compatible routes of the first version " * 3)
    sandbox.ledger("add", "note", "設定は変えない" * 12 + " https://example.com/" + "a" * 90)
    for line in ("list", "search routes", "config get", "--help", "help search"):
        shown = on_terminal(sandbox, columns, *line.split(), NO_COLOR="1")
        # clap keeps a usage line whole.
        lines = [line for line in shown.splitlines() if not line.startswith("Usage:")]
        assert max(map(cells, lines)) <= columns, shown
    bars = [line for line in on_terminal(sandbox, columns, "stats", NO_COLOR="1").splitlines() if " hot" in line]
    assert max(map(cells, bars)) <= columns
    assert on_terminal(sandbox, columns, "list").count("compatible") == 3


def test_a_terminal_without_a_size_gets_whole_lines(sandbox):
    sandbox.ledger("add", "note", "Keep these words on one line")
    assert "Keep these words on one line" in on_terminal(sandbox, 0, "list")


# Each shell finds the script where the command reference says to put it.
SHELLS = {
    "bash": (
        ".local/share/bash-completion/completions/{}",
        ".bashrc",
        ". /usr/share/bash-completion/bash_completion; PS1='ready> '",
    ),
    "zsh": (".zfunc/_{}", ".zshrc", "fpath+=~/.zfunc; autoload -U compinit; compinit -u; PS1='ready> '"),
    "fish": (
        ".config/fish/completions/{}.fish",
        ".config/fish/config.fish",
        "set -g fish_autosuggestion_enabled 0; function fish_prompt; echo 'ready> '; end",
    ),
}


@pytest.mark.parametrize("name", ["ledger", "context-ledger"])
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_verbs_flags_and_values(sandbox, shell, name):
    script, startup_file, startup = SHELLS[shell]
    sandbox.write(sandbox.home / script.format(name), sandbox.run(name, "completions", shell))
    sandbox.write(sandbox.home / startup_file, startup)
    # Without this folder, fish starts to read every man page on the machine.
    (sandbox.home / ".local/share/fish/generated_completions").mkdir(parents=True)
    with closing(Terminal(sandbox, shell, "-i")) as terminal:
        terminal.see("ready>")
        for typed, completed in [(f"{name} sea", f"{name} search"), ("--ki", "search --kind"), ("dec", "decision")]:
            terminal.type(typed)
            terminal.press("Tab")
            terminal.see(completed)
        # clap_complete gives fish no values for positional arguments.
        if shell != "fish":
            terminal.type(f"; {name} config get handoff.mo")
            terminal.press("Tab")
            terminal.see("get handoff.mode")


def test_the_man_page_renders_without_a_warning(sandbox):
    page = str(sandbox.write(sandbox.root / "context-ledger.1", sandbox.ledger("man")))
    lint = subprocess.run(["mandoc", "-T", "lint", "-W", "warning", page], capture_output=True, text=True)
    # The page has no date, so that the same release always prints the same page.
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []
    shown = re.sub(".\b", "", sandbox.run("mandoc", "-T", "ascii", page))
    for words in ("WATCH THE WINDOW", "ledger report --open", "ledger handoff ready", "--kickoff <TEXT>", "NO_COLOR"):
        assert words in shown


def test_a_korean_title_fits_sixty_columns(sandbox):
    ScriptedChat(sandbox, "a").turn("결제 모듈을 새로운 구조로 옮기고 " * 8, "Done.", 20_000)
    lines = on_terminal(sandbox, 60, "conversations", NO_COLOR="1").splitlines()
    assert "결제" in lines[1]
    assert max(map(cells, lines)) <= 60
