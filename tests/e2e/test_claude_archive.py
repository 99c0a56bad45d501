"""The agent finds what an earlier conversation said."""

import re

from rig.claude import mcp_tool
from rig.claude_api import Call

REPLY = "We dropped the Redis cache because its eviction lost sessions. " + "More detail follows. " * 30 + "THE END"


def test_the_agent_gets_an_earlier_reply_through_search_and_show(claude):
    claude.install("plain")
    search, show = mcp_tool("plain", "search"), mcp_tool("plain", "show")
    claude.headless().turn("What about the cache?", reply=REPLY)

    chat = claude.headless("--allowedTools", f"{search},{show}")
    question = Call(search, {"query": "why did we drop redis?"})
    found = chat.turn("Look something up for me", question).result(question)
    assert "eviction lost sessions" in found
    assert "THE END" not in found

    whole = Call(show, {"id": re.search(r"^(m\d+) assistant", found, re.MULTILINE)[1]})
    assert REPLY in chat.turn("Read all of it", whole).result(whole)
