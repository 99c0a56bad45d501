"""The report in headless Chromium, built from real hook runs."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rig.sandbox import Sandbox
from rig.scripted_chat import ScriptedChat
from rig.waiting import PATIENCE

MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><b>bold</b>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The turns that say something; the others only fill the window.
SAID = {
    1: ("Add retries to the billing client.\nCONSTRAINT: Keep the v1 routes", "DECISION: Retry three times"),
    3: ("Make the wait grow each time", "TASK: Add jitter to the backoff\nQUESTION: Is a 409 worth a retry?"),
    6: ("Where is the limit read?", "It is read in src/billing/client.rs:88.\nNOTE: Staging allows 20 calls a second"),
    11: ("Store the attempts as well", "DECISION: Keep attempts in SQLite, next to the invoices"),
    16: ("Escape the receipt's template", f"NOTE: The receipt once held {MARKUP}"),
    22: ("Cover the timeouts with tests", "\n".join(f"NOTE: Timeout case {case} passes" for case in range(60))),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("t"))
    sandbox.ledger("config", "set", "budget", "1200")
    ScriptedChat(sandbox, "earlier").turn(f"Why does {MARKUP} show?", "It was not escaped.", 24_000)
    chat, tokens = ScriptedChat(sandbox, "billing"), 14_000
    for turn in range(1, 31):
        tokens += 3_000 + turn * 7_919 % 11_000
        chat.turn(*SAID.get(turn, ("yes", "Done.")), tokens)
        if turn == 8:
            assert "deny" in chat.hook("gate", tool_name="Skill", tool_input={"skill": "superpowers:executing-plans"})
        if turn == 12:
            sandbox.write(".claude/handoff.md", "The retries work. Next, store the attempts.\n")
            sandbox.ledger("handoff", "ready", "--mode", "continue", "--kickoff", "Store the attempts")
        if turn in (12, 26):
            chat.compact()
            tokens = 20_000
    ids = {card["text"]: str(card["id"]) for card in sandbox.ledger_json("list")}
    sandbox.ledger("done", ids["Add jitter to the backoff"])
    for region in ("Europe", "Asia", "Africa"):
        codes = ", ".join(f"{region[:2].upper()}-{code}" for code in range(100, 190))
        sandbox.ledger("add", "constraint", f"Never rename the tax codes of {region}: {codes}", "--pin")
    return sandbox, sandbox.ledger_json("report")["path"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE * 1000)
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=QUIET, timeout=PATIENCE * 1000)


@pytest.fixture
def visit(browser):
    """Opens a file. At the end the page must have logged nothing and asked for nothing else."""
    opened, requests, complaints = [], [], []
    context = browser.new_context()
    context.set_default_timeout(PATIENCE * 1000)

    def open_file(path):
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        opened.append(f"file://{path}")
        page.goto(opened[-1])
        return page

    yield open_file
    context.close()
    assert (requests, complaints) == (opened, [])


def texts(page):
    return page.locator(".card .text p:first-child")


def test_it_shows_the_chart_the_budget_and_the_digest(report, visit):
    sandbox, path = report
    page = visit(path)
    chart = page.locator(".conversation[open] .chart")
    expect(chart.locator(".lane text")).to_have_text(["2 compactions", "1 handoff", "1 denial"])
    expect(chart.locator(".denial title")).to_have_text("denial in exchange 8")
    expect(chart.locator(".rule")).to_contain_text(["emergency", "warning", "notice", "50% handoff", "30% gate"])
    expect(page.locator(".fill").first).to_contain_text(f"{sandbox.ledger_json('check')['percent']}%")
    assert page.locator(".compacted pre").text_content() == sandbox.ledger_json("digest")["text"]

    spilled = sandbox.ledger_json("stats")["spilled_pins"]
    page.get_by_role("link", name="Show all spilled pins").click()
    expect(page.locator(".card th")).to_have_text([f"#{card}" for card in sorted(spilled, reverse=True)])


def test_cards_are_searched_and_filtered(report, visit):
    sandbox, path = report
    page = visit(path)
    search = page.get_by_role("searchbox")
    search.fill("sqlite ATTEMPTS")
    expect(texts(page)).to_have_text(["Keep attempts in SQLite, next to the invoices"])
    search.fill("(.*")
    expect(page.get_by_role("status")).to_have_text("No cards match.")
    search.fill("#2")
    expect(page.locator(".card th")).to_have_text(["#2"])

    for name, value in [("kind", "decision"), ("state", "done"), ("author", "user")]:
        page.get_by_role("button", name="Clear").click()
        page.locator(f"select[name={name}]").select_option(value)
        listed = sandbox.ledger_json("list", "--all", f"--{name}", value)
        assert listed
        expect(texts(page)).to_have_text([card["text"] for card in reversed(listed)])


def test_the_keyboard_is_enough(report, visit):
    sandbox, path = report
    page = visit(path)
    keys = page.keyboard
    for _ in range(5):
        keys.press("Tab")
    keys.press("Enter")
    expect(page.locator(".conversation[open]")).to_have_count(0)

    keys.press("/")
    keys.type("jitter")
    expect(texts(page)).to_have_text(["Add jitter to the backoff"])
    for _ in range(7):
        keys.press("Tab")
    keys.press("Enter")
    expect(page.locator(".history span")).to_have_text(["said (assistant) in claude, on branch main", "done (user)"])

    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(texts(page)).to_have_count(50)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(texts(page)).to_have_count(len(sandbox.ledger_json("list", "--all")))
    expect(page.locator(".card button").nth(50)).to_be_focused()


def test_markup_in_a_card_is_shown_and_not_run(report, visit):
    page = visit(report[1])
    page.get_by_role("searchbox").fill("<img")
    expect(texts(page)).to_have_text([f"The receipt once held {MARKUP}", f"Why does {MARKUP} show?"])
    expect(page.locator("mark")).to_have_count(2)
    expect(page.locator(".title").last).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 3]


def test_the_policy_would_stop_a_script_that_got_in(report, browser, tmp_path):
    tampered = tmp_path / "tampered.html"
    tampered.write_text(report[0].run("cat", report[1]).replace("<main>", "<main><script>window.ran=1</script>"))
    page = browser.new_page()
    page.goto(tampered.as_uri())
    expect(texts(page)).to_have_count(50)
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 4]


@pytest.mark.parametrize("width", [320, 768, 1280])
def test_it_fits_the_width_in_both_themes(report, visit, width):
    page = visit(report[1])
    page.set_viewport_size({"width": width, "height": 800})
    page.locator(".card button").first.click()
    backgrounds = set()
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert len(backgrounds) == 2


def test_its_digest_is_what_the_next_start_injects(sandbox, visit):
    sandbox.write("a.rs", "one\n")
    ScriptedChat(sandbox, "old").turn("Repaint it\nCONSTRAINT: keep v1", "See a.rs:1.\nDECISION: use blue", 20_000)
    page = visit(sandbox.ledger_json("report")["path"])
    reply = json.loads(ScriptedChat(sandbox, "new").hook("session-start", source="startup"))
    assert page.locator("pre").first.text_content() == reply["hookSpecificOutput"]["additionalContext"]
    page.locator("select[name=place]").select_option("cold")
    expect(texts(page)).to_have_text(["a.rs:1", "Repaint it"])


def test_a_card_leads_to_its_conversation_and_its_commands_and_filters_stay_in_the_address(sandbox, browser):
    request = "Move the café's orders to the new tables, and keep each of the old ones readable until March"
    file = sandbox.write("a.rs", "one\n")
    ScriptedChat(sandbox, "old").turn(request, "The pool opens in a.rs:1.\nNOTE: One migration a day", 20_000)
    ScriptedChat(sandbox, "empty").hook("session-start", source="startup")
    ended = ScriptedChat(sandbox, "ended")
    ended.turn("Translate it", "Done.", 90_000)
    ended.compact()
    file.unlink()
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(f"file://{sandbox.ledger_json('report')['path']}")
    expect(page.locator(".fill")).to_contain_text(["unknown", "10%"])
    expect(page.locator(".card.live", has_text="a.rs:1")).to_contain_text("The pool opens in a.rs:1.")
    expect(page.locator(".stale")).to_have_text("file gone")

    for words, marked in [("cafe", "café's"), ("migrations", "migration")]:
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("mark")).to_have_text(marked)
    page.reload()
    expect(texts(page)).to_have_text(["One migration a day"])
    page.locator(".card button").click()
    expect(page.locator(".commands code")).to_have_text(["ledger pin 2", "ledger retire 2", "ledger forget 2"])
    expect(page.locator(".commands li").last).to_have_text("ledger forget 2 erases it for good.")
    page.get_by_role("link", name="Move the café").click()
    title = page.locator("[data-conversation=old][open] .title")
    expect(title).to_have_text(request)
    assert title.evaluate("title => title.scrollWidth <= title.clientWidth")
    page.locator("[data-conversation=old]").get_by_role("link", name="Show its cards").click()
    expect(texts(page)).to_have_count(3)


def test_an_empty_ledger_says_what_to_do(sandbox, visit):
    page = visit(sandbox.ledger_json("report")["path"])
    expect(page.locator("p.empty:visible")).to_contain_text(["ledger setup", "ledger add"])
    expect(page.get_by_role("searchbox")).to_be_hidden()


def test_filters_are_visible_kept_and_steps_of_the_history(report, browser):
    page = browser.new_page()
    page.goto(f"file://{report[1]}")
    conversation, kind = (page.locator(f"select[name={name}]") for name in ("conversation", "kind"))
    page.get_by_role("link", name="Show its cards").first.click()
    expect(conversation).to_be_in_viewport()
    expect(conversation).to_have_value("billing")
    kind.select_option("decision")
    page.get_by_role("searchbox").press_sequentially("retry")
    page.get_by_role("link", name="Budget").click()
    page.reload()
    expect(page.locator("#budget")).to_be_in_viewport()
    expect(texts(page)).to_have_text(["Retry three times"])

    for count in (1, 2, 50):
        page.go_back()
        expect(texts(page)).to_have_count(count)
    expect(conversation).to_have_value("billing")
    page.go_back()
    expect(conversation).to_have_value("")
    page.go_forward()
    expect(conversation).to_have_value("billing")


def test_the_search_finds_what_ledger_search_finds(sandbox, visit):
    for note in [
        "Each key has one bucket",
        "The monkey tries again",
        "We try userId first, then user_id",
        "Running the job in foo.bar is slow",
        "Concatenate the logs",
        "The cat is out",
        "Merged as 9fceb02d0ae598e9",
        "Мы отложили миграцию",
        "我的缓存很大",
        "A day ties it up",
    ]:
        sandbox.ledger("add", "note", note)
    page = visit(sandbox.ledger_json("report")["path"])
    for words in [
        "keys",
        "tries",
        "tried",
        "cat",
        "cats",
        "days",
        "tie",
        "runs",
        "userId",
        "(foo.bar)",
        "slow,",
        "bucket?",
        "9fceb02",
        "миграция",
        "缓存",
    ]:
        found = sorted(sandbox.ledger_json("search", words), key=lambda card: -card["id"])
        assert found, words
        page.get_by_role("searchbox").fill(words)
        expect(texts(page)).to_have_text([card["text"] for card in found])
    page.get_by_role("searchbox").fill("concat")
    expect(texts(page)).to_have_text(["Concatenate the logs"])


def test_what_curate_lists_and_global_cards_have_their_marks(sandbox, visit):
    for words in ("Invoices are sent by the Kafka relay on Mondays", "Invoices are never sent by the Kafka relay"):
        sandbox.ledger("add", "decision", words)
    sandbox.ledger("add", "constraint", "כתוב בעברית בלבד.", "--global")
    ScriptedChat(sandbox, "long").turn("תקן את " + "הכול " * 300, "Done.", 20_000)
    page = visit(sandbox.ledger_json("report")["path"])
    title = page.locator(".title")
    assert len(title.text_content()) <= 100
    assert title.evaluate("title => getComputedStyle(title).direction") == "rtl"

    page.locator("select[name=place]").select_option(label="listed by curate")
    expect(page.locator(".card th")).to_have_text(["#2", "#1"])
    expect(page.locator(".doubt").first).to_contain_text("#1 may no longer hold")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill("g1")
    expect(page.locator(".card .mark")).to_have_text(["hot", "global"])
    assert texts(page).evaluate("text => getComputedStyle(text).direction") == "rtl"
    page.locator(".card button").click()
    expect(page.locator(".commands code").first).to_have_text("ledger pin g1")
