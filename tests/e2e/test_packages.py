"""Each kind of package installs into an empty home with no Rust, and serves a real conversation."""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from rig.claude import Claude, mcp_tool
from rig.claude_api import Call
from rig.packages import Registry, dist, manifest_of
from rig.sandbox import Sandbox
from rig.terminal import Terminal

DECISION = "amounts are stored as whole cents"
TOOLS = Path(sys.executable).parent
RUNNERS = {"npx": ["npx", "--yes", "context-ledger"], "uvx": ["uvx", "context-ledger"]}
INSTALLERS = {
    "npm": ["npm", "install", "--global", "context-ledger"],
    "uv": ["uv", "tool", "install", "context-ledger"],
    "pipx": ["pipx", "install", "context-ledger"],
}


@pytest.fixture
def newcomer(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("t"), with_ledger=False)
    for name in ("npm", "npx"):
        sandbox.link(name, Path(shutil.which(name)))
    for name in ("uv", "uvx", "pipx"):
        sandbox.link(name, TOOLS / name)
    with closing(Registry()) as registry, closing(Claude(sandbox)) as claude:
        sandbox.env |= {
            "PATH": f"{sandbox.home}/.local/bin:{sandbox.env['PATH']}",
            "npm_config_registry": registry.url,
            "npm_config_prefix": f"{sandbox.home}/.local",
            "npm_config_audit": "false",
            "UV_FIND_LINKS": str(dist()),
            "UV_NO_INDEX": "1",
            "UV_OFFLINE": "1",
            "UV_PYTHON": sys.executable,
        }
        assert not any(shutil.which(name, path=sandbox.env["PATH"]) for name in ("cargo", "rustc", "context-ledger"))
        yield claude


def assert_serves_a_conversation(claude):
    first = claude.headless()
    first.turn("Build the invoice exporter", reply=f"DECISION: {DECISION}")
    first.close()
    tool = mcp_tool("plain", "search")
    search = Call(tool, {"query": "cents"})
    second = claude.headless("--allowedTools", tool)
    assert DECISION in second.turn("Carry on").digest
    assert DECISION in second.turn("Look it up", search).result(search)

    settings = json.loads((claude.config / "settings.json").read_text())
    program = Path(settings["hooks"]["Stop"][0]["hooks"][0]["command"].split()[2])
    assert program.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("installer", INSTALLERS)
def test_an_installed_package(newcomer, installer):
    sandbox = newcomer.sandbox
    sandbox.run(*INSTALLERS[installer])
    assert "</context-ledger>" in sandbox.ledger("demo")
    assert "Try this" in sandbox.ledger("setup")
    assert_serves_a_conversation(newcomer)
    assert DECISION in sandbox.run("context-ledger", "list")
    with pytest.raises(AssertionError, match="exited with 2"):
        sandbox.ledger("no-such-command")


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_install_outlives_the_cache_that_it_ran_from(newcomer, runner):
    sandbox = newcomer.sandbox
    sandbox.run(*RUNNERS[runner], "setup")
    shutil.rmtree(sandbox.home / {"npx": ".npm", "uvx": ".cache"}[runner])
    assert_serves_a_conversation(newcomer)


def test_the_launcher_names_a_missing_package_and_lets_a_hook_pass(newcomer):
    sandbox = newcomer.sandbox
    sandbox.run(*INSTALLERS["npm"])
    for package in list(sandbox.home.glob(".local/lib/**/context-ledger-linux-x64")):
        shutil.rmtree(package)
    with pytest.raises(AssertionError, match="context-ledger-linux-x64 is not installed"):
        sandbox.ledger("list")
    assert sandbox.ledger("hook", "stop") == ""


def test_no_npm_package_has_a_script():
    manifests = [manifest_of(package) for package in dist().glob("*.tgz")]
    assert len(manifests) >= 3
    assert not any("scripts" in manifest or "dependencies" in manifest for manifest in manifests)


def test_the_checksums_cover_every_file_and_the_linux_program_is_static(tmp_path):
    listed = dict(reversed(line.split()) for line in (dist() / "SHA256SUMS").read_text().splitlines())
    files = [path for path in dist().iterdir() if path.name != "SHA256SUMS"]
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}

    name = "context-ledger-x86_64-unknown-linux-musl"
    with tarfile.open(dist() / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path)
    # Under this root there is no library to load.
    assert subprocess.check_output(["/usr/sbin/chroot", tmp_path / name, "/ledger", "--version"]).startswith(b"ledger ")


def test_setup_asks_in_a_terminal(claude):
    sandbox = claude.sandbox
    claude.headless().turn("Build the invoice exporter", reply=f"DECISION: {DECISION}")
    with closing(Terminal(sandbox, "ledger", "setup")) as screen:
        screen.see("status line?")
        screen.press("y", "Enter")
        screen.see("without asking you each time?")
        screen.press("n", "Enter")
        screen.see("Bring in 1 earlier conversation")
        screen.press("y", "Enter")
        screen.see("Try this")
    assert "statusLine" in json.loads((claude.config / "settings.json").read_text())
    assert DECISION in sandbox.ledger("list")
