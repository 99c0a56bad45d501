"""The Windows build, under wine. Wine is laxer than Windows, for instance about locks."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from rig.packages import dist
from rig.waiting import PATIENCE

NAME = "context-ledger-x86_64-pc-windows-gnu"
# Rust's standard library imports this function, which wine 8 lacks.
RANDOM_BYTES = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(void *buffer, SIZE_T size) { return RtlGenRandom(buffer, size); }
"""


class Wine:
    """A prefix with the programs in a folder whose name needs quotes in every shell."""

    def __init__(self, root: Path) -> None:
        self.drive = root / "prefix/drive_c"
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(root / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
        }
        # A server that stays spares each command the start of wine.
        (root / "prefix").mkdir()
        self._quietly("wineserver", "--persistent")
        self._quietly("wineboot", "--init")
        system = self.drive / "windows/system32"
        compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-xc", "-", "-ladvapi32"]
        subprocess.run([*compiler, "-o", system / "bcryptprimitives.dll"], input=RANDOM_BYTES, text=True, check=True)
        # Wine's PowerShell is a stub that runs nothing.
        shutil.rmtree(system / "WindowsPowerShell", ignore_errors=True)

        with zipfile.ZipFile(dist() / f"{NAME}.zip") as archive:
            archive.extractall(root)
        self.programs = (root / NAME).rename(self.drive / "O'Brien's $tools")
        (self.home,) = (path for path in (self.drive / "users").iterdir() if path.name != "Public")

    def _quietly(self, *argv: str) -> None:
        subprocess.run(argv, env=self._env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)

    def path(self, path: Path) -> str:
        """As a Windows program knows it."""
        return "C:\\" + str(path.relative_to(self.drive)).replace("/", "\\")

    def run(self, folder: Path, *argv: str, stdin: str = "") -> str:
        done = subprocess.run(
            ["wine", *argv], input=stdin, env=self._env, cwd=folder, capture_output=True, text=True, timeout=PATIENCE
        )
        if done.returncode:
            raise AssertionError(f"{argv} exited with {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def ledger(self, folder: Path, *args: str) -> str:
        return self.run(folder, self.path(self.programs / "ledger.exe"), *args)

    def close(self) -> None:
        self._quietly("wineserver", "--kill")
