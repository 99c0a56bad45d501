"""Two homes with a real client each, and a real carrier between their folders."""

import subprocess
from contextlib import closing
from random import Random

from rig.claude import Claude
from rig.sandbox import Sandbox
from rig.waiting import until


def clone_of(laptop, root):
    desktop = Sandbox(root)
    desktop.run("sh", "-ec", f"rm -rf .git README.md; git clone --quiet {laptop.project} .")
    laptop.run("git", "remote", "add", "origin", "https://forge.example/acme/shop")
    desktop.run("git", "remote", "set-url", "origin", "git@forge.example:acme/shop.git")
    return desktop


def holds(sandbox, words):
    files = (file for file in sandbox.ledger_folder().iterdir() if file.is_file())
    return any(words.encode() in file.read_bytes() for file in files)


def test_a_decision_opens_the_other_homes_next_conversation_and_its_forgetting_comes_back(claude):
    laptop = claude.sandbox
    desktop = clone_of(laptop, laptop.root / "desktop")
    folder = laptop.root / "carried"
    key = laptop.ledger_json("sync", "init", str(folder))["key"]
    desktop.run("ledger", "sync", "join", str(folder), stdin=key)
    with closing(Claude(desktop)) as other:
        for client in (claude, other):
            client.install("plain", "--global")
        claude.headless().turn("Choose a unit", reply="DECISION: store money in cents")
        assert "store money in cents" in other.headless().turn("Add a refund").digest

        (card,) = desktop.ledger_json("list", "--kind", "decision")
        old = set(folder.glob("*/*/*"))
        desktop.ledger("forget", str(card["id"]))
        assert "cents" not in claude.headless().turn("Add a tax").digest
    until(lambda: not holds(laptop, "in cents") and not old & set(folder.glob("*/*/*")), "the erasing", str)


def test_three_machines_agree_through_an_rsync_daemon(sandbox):
    machines = [sandbox, *(Sandbox(sandbox.root / name) for name in "bc")]
    hub = sandbox.root / "hub"
    hub.mkdir()
    settings = f"use chroot = no\nmunge symlinks = no\n[hub]\npath = {hub}\nread only = no\nuid = 0\ngid = 0\n"
    config = sandbox.write(sandbox.root / "rsyncd.conf", settings)
    daemon = ["rsync", "--daemon", "--no-detach", "--address=127.0.0.1", "--port=8730", f"--config={config}"]
    url = "rsync://127.0.0.1:8730/hub"

    def carry(machine, own):
        machine.run("rsync", "-r", "--delete", f"../carried/{own}", url)
        machine.run("rsync", "-r", "--delete", f"--exclude=/{own}", f"{url}/", "../carried")

    with subprocess.Popen(daemon, env=sandbox.env, stdin=subprocess.DEVNULL) as server:
        try:
            until(lambda: subprocess.run(["rsync", url], env=sandbox.env).returncode == 0, "rsync", str)
            begun = sandbox.ledger_json("sync", "init", "../carried")
            ids = [begun["machines"][0]["id"]]
            carry(sandbox, ids[0])
            for machine in machines[1:]:
                machine.run("sh", "-ec", f"rm -rf .git README.md; cp -r {sandbox.project}/.git .")
                machine.run("rsync", "-r", f"{url}/", "../carried")
                machine.run("ledger", "sync", "join", "../carried", stdin=begun["key"])
                ids.append(machine.ledger_json("sync", "status")["machines"][0]["id"])
            random = Random(1)
            for number in range(40):
                place = random.randrange(3)
                machine = machines[place]
                cards = [str(card["id"]) for card in machine.ledger_json("list")]
                steps = [["add", "decision", f"choice {number} of the walrus"]] * 3
                if cards:
                    card = random.choice(cards)
                    steps += [["pin", card], ["edit", card, f"edit {number}"], ["forget", card]]
                machine.ledger(*(["forget", "--text", "walrus"] if number == 30 else random.choice(steps)))
                if random.random() < 0.5:
                    carry(machine, ids[place])
            for machine, own in 3 * list(zip(machines, ids, strict=True)):
                carry(machine, own)
                machine.ledger("sync")
                carry(machine, own)
        finally:
            server.terminate()
    views = [sorted((it["text"], it["state"], it["pinned"]) for it in m.ledger_json("list", "--all")) for m in machines]
    assert len(views[0]) > 10
    assert views[0] == views[1] == views[2]
    assert not any("choice 0 of the walrus" in text for text, _, _ in views[0])
