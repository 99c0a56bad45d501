"""A newcomer does the README's day in the real Claude Code. tests/cli/manual.rs checks the exact outputs."""

import re
from pathlib import Path

from rig.claude_api import Call

README = (Path(__file__).parents[2] / "README.md").read_text()
SETTINGS = b'{\r\n\t"permissions": { "allow": ["Read", "Bash"] }\r\n}'
COMMIT = "mkdir src && echo 'fn limit() {}' > src/limiter.rs && git add src && git commit -qm 'Limit the requests'"


def words_of(turn, speaker):
    return re.sub("\n +", "\n", re.search(rf"^{speaker}: +(.*(?:\n .*)*)", turn, re.MULTILINE)[1])


def test_the_day_works_as_written_and_the_settings_come_back_byte_for_byte(claude):
    sandbox = claude.sandbox
    settings = claude.config / "settings.json"
    settings.write_bytes(SETTINGS)
    setup, *later = re.findall(r"^\$ (ledger.*)", README, re.MULTILINE)
    first, second = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1].split("\n\n")

    sandbox.run("sh", "-c", setup)
    assert settings.read_bytes() != SETTINGS
    chat = claude.terminal()
    chat.turn(words_of(first, "You"), reply=words_of(first, "Agent"))
    chat.turn(words_of(second, "You"), Call("Bash", {"command": COMMIT}), reply=words_of(second, "Agent"))
    chat.compact()
    digest = chat.turn("Carry on").digest
    assert "unlogged Postgres" in digest and "/v1 routes" in digest and "live in Redis" not in digest
    chat.exit()

    printed = {" ".join(line.split()[:2]): sandbox.run("sh", "-c", line) for line in later}
    assert "unlogged Postgres" in printed["ledger digest"]
    assert "/v1 routes" in printed["ledger"]
    assert "nobody here wants to run Redis" in printed["ledger recall"]
    assert "nobody here wants to run Redis" in printed["ledger blame"]
    assert settings.read_bytes() == SETTINGS
