"""A newcomer follows the README: install, work, compact, inspect, uninstall."""

import re
from pathlib import Path

README = Path(__file__).parents[2] / "README.md"
SETTINGS = b'{\r\n\t"permissions": { "allow": ["Read"] }\r\n}'


def test_each_command_runs_as_written_and_the_settings_come_back_byte_for_byte(claude):
    sandbox = claude.sandbox
    settings = claude.config / "settings.json"
    settings.write_bytes(SETTINGS)
    blocks = re.findall(r"```sh\n(.*?)```", README.read_text(), re.DOTALL)
    install, inspect, turn_off = (re.findall("^ledger .*", block, re.MULTILINE) for block in blocks)

    for line in install:
        sandbox.run("sh", "-c", line)
    assert settings.read_bytes() != SETTINGS
    chat = claude.terminal()
    chat.turn("Add rate limiting to the API", reply="DECISION: one token bucket for each key")
    chat.compact()
    assert "one token bucket for each key" in chat.turn("Carry on").digest
    chat.exit()

    printed = {line.split()[1]: sandbox.run("sh", "-c", line) for line in inspect + turn_off}
    assert "Keep the v1 routes" in printed["search"]
    assert "Add rate limiting to the API" in printed["why"]
    assert "one token bucket for each key" in printed["digest"]
    assert "Add rate limiting to the API" in printed["recall"]
    assert settings.read_bytes() == SETTINGS
