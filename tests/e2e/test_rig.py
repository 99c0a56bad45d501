"""The rig keeps its own promises."""

import socket
from pathlib import Path

import pytest

from rig.terminal import Terminal
from rig.waiting import until


def test_loopback_is_the_only_network():
    assert "lo" in dict(socket.if_nameindex()).values()
    assert Path("/proc/net/route").read_text().splitlines()[1:] == []


def test_a_wait_that_runs_out_fails_with_its_evidence():
    with pytest.raises(AssertionError, match="for nothing\nthe screen"):
        until(lambda: None, "nothing", lambda: "the screen", seconds=0)


def test_a_terminal_takes_keys_and_runs_in_the_scratch_home(sandbox):
    terminal = Terminal(sandbox, "sh", "-c", 'read -r word; echo "$word in $HOME"; read -r word')
    terminal.type("hello")
    terminal.press("Enter")
    terminal.see(f"hello in {sandbox.home}")
    assert not terminal.has_ended()
    terminal.close()
