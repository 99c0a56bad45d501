"""Times the report of a large ledger. It is no test: run it as `python measure_report.py PATH_TO_LEDGER`."""

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from rig.sandbox import Sandbox

CONVERSATIONS = 20
TURNS = 250
RUNS = 5
QUERIES = ["r", "retry", "retry 17", "#5000", "nothing holds this", ""]
# Reading a height makes the browser lay the page out, so that the time includes it.
SEARCH = """words => {
  const search = document.querySelector('input')
  search.value = words
  search.dispatchEvent(new Event('input', { bubbles: true }))
  return document.body.offsetHeight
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


def time_it(name: str, step: Callable[[], object], processor_seconds: Callable[[], float]) -> None:
    """Processor time says more than the clock on a busy machine, so it prints both."""
    runs = []
    for _ in range(RUNS):
        spent, start = processor_seconds(), time.monotonic()
        step()
        runs.append((time.monotonic() - start, processor_seconds() - spent))
    clock, processor = (statistics.median(times) * 1000 for times in zip(*runs, strict=True))
    print(f"{name}: {processor:.0f} ms of processor time, {clock:.0f} ms by the clock")


def measure(sandbox: Sandbox) -> None:
    for number in range(CONVERSATIONS):
        sandbox.ledger("harvest", transcript(sandbox, number))
    written = sandbox.ledger_json("report")
    print(written)
    time_it("writing", partial(sandbox.ledger, "report"), children_seconds)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page = browser.new_page()
        page.goto(Path(written["path"]).as_uri())
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable")

        def page_seconds() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))

        def browser_seconds() -> float:
            processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            return float(sum(process["cpuTime"] for process in processes))

        # The page's own counter starts again with each load.
        time_it("loading", page.reload, browser_seconds)
        for words in QUERIES:
            time_it(f"searching {words!r}", partial(page.evaluate, SEARCH, words), page_seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        world = Sandbox(Path(scratch), with_ledger=False)
        world.link("ledger", Path(sys.argv[1]).resolve())
        measure(world)
