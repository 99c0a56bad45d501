"""usage: python -m rig.claude_types PLUGIN SCRATCH

Copies the plugin to SCRATCH/plugin and has the real client lay its declarations beside it.
"""

import shutil
import sys
from contextlib import closing
from pathlib import Path

from rig.claude import Claude
from rig.sandbox import Sandbox
from rig.waiting import until


def lay_declarations(plugin: Path, scratch: Path) -> None:
    copy = shutil.copytree(plugin, scratch / "plugin", ignore=shutil.ignore_patterns("types", "tsconfig.json"))
    with closing(Claude(Sandbox(scratch, with_ledger=False))) as claude:
        chat = claude.terminal("--plugin-dir", str(copy))
        until((copy / "tsconfig.json").exists, "the client to write its declarations", chat.evidence)
        chat.exit()


if __name__ == "__main__":
    lay_declarations(Path(sys.argv[1]), Path(sys.argv[2]))
