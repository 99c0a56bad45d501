"""A program in a tmux terminal of its own, used as a person uses it."""

import itertools
import math
import shlex
import time
from collections.abc import Callable

from rig.sandbox import Sandbox
from rig.waiting import until

KEY_IS_LOST_AFTER = 5.0
_numbers = itertools.count()


def _squeezed(text: str) -> str:
    """Programs wrap and indent text as they please."""
    return "".join(text.split())


class Terminal:
    def __init__(self, sandbox: Sandbox, *argv: str, columns: int = 180, rows: int = 100) -> None:
        self._sandbox = sandbox
        self._socket = sandbox.root / f"tmux-{next(_numbers)}"
        self._open = True
        # The screen outlives the program, so that a failure can show it.
        keep = ("set-option", "-g", "remain-on-exit", "on", ";")
        size = ("-x", str(columns), "-y", str(rows))
        self._tmux("start-server", ";", *keep, "new-session", "-d", *size, shlex.join(argv))

    def _tmux(self, *args: str) -> str:
        return self._sandbox.run("tmux", "-S", str(self._socket), "-f", "/dev/null", *args)

    def screen(self) -> str:
        lines = self._tmux("capture-pane", "-p", "-J").splitlines()
        return "\n".join(line.rstrip() for line in lines if line.strip())

    def shows(self, text: str) -> bool:
        return _squeezed(text) in _squeezed(self.screen())

    def see(self, text: str) -> None:
        until(lambda: self.shows(text), f"{text!r} on the screen", self.screen)

    def type(self, text: str) -> None:
        """Types one line, without Enter."""
        self._tmux("send-keys", "-l", "--", text)

    def paste(self, text: str) -> None:
        self._tmux("set-buffer", "--", text)
        self._tmux("paste-buffer", "-p")

    def press(self, *keys: str) -> None:
        """Presses keys by their tmux names: Enter, Escape, C-j."""
        self._tmux("send-keys", *keys)

    def press_until(self, key: str, text: str) -> None:
        self.press_while(key, lambda: not self.shows(text), f"{text!r} on the screen")

    def press_while(self, key: str, is_needed: Callable[[], bool], effect: str) -> None:
        """Presses a key until it has its effect. A client drops keys that come as a dialog opens."""
        pressed_at = -math.inf

        def has_effect() -> bool:
            nonlocal pressed_at
            is_waiting = is_needed()
            if is_waiting and time.monotonic() - pressed_at > KEY_IS_LOST_AFTER:
                self.press(key)
                pressed_at = time.monotonic()
            return not is_waiting

        until(has_effect, effect, self.screen)

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def has_ended(self) -> bool:
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def close(self) -> None:
        """Closes the window, as a person can at any time."""
        if self._open:
            self._open = False
            self._tmux("kill-server")
