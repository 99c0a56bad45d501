"""Times the report of a large ledger. It is no test: run it as `python measure_report.py PATH_TO_LEDGER`."""

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from rig.sandbox import Sandbox

CONVERSATIONS = 20
TURNS = 250
RUNS = 5
QUERIES = ["r", "retry", "retry 17", "#5000", "nothing holds this", ""]
# Reading a height makes the browser lay the page out, so that the time includes it.
TIME_A_SEARCH = """words => {
  const [search, start] = [document.querySelector('input'), performance.now()]
  search.value = words
  search.dispatchEvent(new Event('input', { bubbles: true }))
  return document.body.offsetHeight && performance.now() - start
}"""


def transcript(sandbox: Sandbox, number: int) -> str:
    """Each turn gives two cards: the request and a decision."""
    lines = []
    for turn in range(TURNS):
        step = f"step {turn} of job {number}"
        common = {"sessionId": f"job-{number}", "cwd": str(sandbox.project), "timestamp": "2026-01-05T09:00:00Z"}
        prompt = {"role": "user", "content": f"Find out why {step} fails now and then, and mend it"}
        text = f"DECISION: Retry {step} three times with a growing wait, and log the last failure"
        usage = {"input_tokens": 20_000 + turn % 25 * 5_000}
        reply = {"model": "claude-sonnet-4-5", "content": [{"type": "text", "text": text}], "usage": usage}
        lines.append(common | {"type": "user", "uuid": f"u {step}", "origin": {"kind": "human"}, "message": prompt})
        lines.append(common | {"type": "assistant", "uuid": f"a {step}", "message": reply})
    return str(sandbox.write(sandbox.root / f"{number}.jsonl", "".join(json.dumps(line) + "\n" for line in lines)))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(sandbox: Sandbox) -> None:
    for number in range(CONVERSATIONS):
        sandbox.ledger("harvest", transcript(sandbox, number))
    start, spent = time.monotonic(), children_seconds()
    for _ in range(RUNS):
        written = sandbox.ledger_json("report")
    wall, processor = (time.monotonic() - start) / RUNS, (children_seconds() - spent) / RUNS
    print(f"{written}\nwriting: mean {wall * 1000:.0f} ms, of which processor {processor * 1000:.0f} ms")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page, loads, searches = browser.new_page(), [], []
        for _ in range(RUNS):
            page.goto(Path(written["path"]).as_uri())
            loads.append(page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart"))
            searches += [page.evaluate(TIME_A_SEARCH, words) for words in QUERIES]
    for name, times in [("loading", loads), ("searching", searches)]:
        print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        world = Sandbox(Path(scratch), with_ledger=False)
        world.link("ledger", Path(sys.argv[1]).resolve())
        measure(world)
