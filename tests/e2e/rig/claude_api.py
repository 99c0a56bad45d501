"""A scripted stand-in for the Messages API. It keeps every request for the tests to read."""

import json
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from rig.server import Exchange, Server

Json = dict[str, Any]
# A turn of the conversation, the summary of a compaction, or a side job such as a title.
Kind = Literal["turn", "summary", "side"]

DEFAULT_TOKENS = 20_000
# The client writes a prompt to its transcript a moment late. No real model answers within that moment.
RESPONSE_SECONDS = 0.25
SUMMARY = "the-summary-that-keeps-nothing"
DIGEST = re.compile(r"<context-ledger>$(.*?)^</context-ledger>", re.DOTALL | re.MULTILINE)


def _texts(content: str | list[Json]) -> Iterator[str]:
    if isinstance(content, str):
        yield content
        return
    for block in content:
        yield from _texts(block.get("text") or block.get("content") or [])


def _text(messages: list[Json]) -> str:
    return "\n".join(text for message in messages for text in _texts(message["content"]))


class Request:
    def __init__(self, body: Json) -> None:
        self.messages: list[Json] = body["messages"]
        self.tools: list[str] = [tool["name"] for tool in body.get("tools", [])]
        replies = [index for index, message in enumerate(self.messages) if message["role"] == "assistant"]
        news = self.messages[replies[-1] + 1 :] if replies else self.messages
        self.text = _text(self.messages)
        # What the model has not answered yet.
        self.news = _text(news)
        # What the ledger injected, as opposed to what the conversation holds anyway.
        injected = DIGEST.findall(self.text)
        self.digests: list[str] = [block for block in injected if not block.startswith("\nKept as #")]
        blocks = [block for message in news if isinstance(message["content"], list) for block in message["content"]]
        self.results = {block["tool_use_id"]: block for block in blocks if block["type"] == "tool_result"}
        is_summary = "create a detailed summary" in self.news
        self.kind: Kind = "summary" if is_summary else "turn" if self.tools else "side"

    @property
    def digest(self) -> str:
        assert len(self.digests) == 1, f"{len(self.digests)} digests in this request:\n{self.text}"
        return self.digests[0]

    def result(self, call: "Call") -> str:
        return _text([self.results[call.id]])

    def failed(self, call: "Call") -> bool:
        return bool(self.results[call.id].get("is_error"))


@dataclass
class Call:
    """A tool call that the model makes."""

    tool: str
    input: Json

    @property
    def id(self) -> str:
        return f"toolu_{id(self)}"


@dataclass
class Step:
    """One scripted response, given once: to a request with this text in its news, or with this call's result."""

    cue: str | Call
    blocks: tuple[str | Call, ...]
    tokens: int
    kind: Kind
    refused: bool
    # Clear it to keep the client waiting.
    released: threading.Event = field(default_factory=threading.Event)
    request: Request | None = None

    def fits(self, request: Request) -> bool:
        cued = self.cue in request.news if isinstance(self.cue, str) else self.cue.id in request.results
        # A refusal stands, since the client tries again.
        return (self.request is None or self.refused) and self.kind == request.kind and cued


class Api:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._steps: list[Step] = []
        self._lock = threading.Lock()
        self.server = Server(self._answer)
        self.url = self.server.url

    def on(
        self,
        cue: str | Call,
        *blocks: str | Call,
        tokens: int = DEFAULT_TOKENS,
        kind: Kind = "turn",
        held: bool = False,
        refused: bool = False,
    ) -> Step:
        """Scripts a response. `tokens` is the fill that it reports, and `refused` makes it an API error."""
        step = Step(cue, blocks, tokens, kind, refused)
        if not held:
            step.released.set()
        self._steps.append(step)
        return step

    def of_kind(self, kind: Kind) -> list[Request]:
        return [request for request in self.requests if request.kind == kind]

    def story(self) -> str:
        """The requests so far, for the message of a failure."""
        return "\n".join(f"--- {r.kind}: {r.news[-700:]}" for r in self.requests if r.kind != "side")

    def close(self) -> None:
        for step in self._steps:
            step.released.set()
        self.server.close()

    def step_for(self, request: Request) -> Step:
        """Records the request and returns its response, once that is released."""
        with self._lock:
            self.requests.append(request)
            step = next((step for step in self._steps if step.fits(request)), None)
            if step is None:
                step = self.on("", f"<summary>{SUMMARY}</summary>" if request.kind == "summary" else "Unscripted.")
            step.request = request
        step.released.wait()
        return step

    def _answer(self, exchange: Exchange, body: Json) -> None:
        if "count_tokens" in exchange.path:
            return exchange.send_json({"input_tokens": 100})
        if "messages" not in body:
            return exchange.send_json({}, 404)
        request = Request(body)
        step = self.step_for(request)
        time.sleep(RESPONSE_SECONDS)
        if step.refused:
            error = {"type": "invalid_request_error", "message": "The mock refuses."}
            return exchange.send_json({"type": "error", "error": error}, 400)
        message = _message(self.requests.index(request), body["model"], step)
        return exchange.send_events(list(_events(message))) if body.get("stream") else exchange.send_json(message)


def _message(number: int, model: str, step: Step) -> Json:
    def block(item: str | Call) -> Json:
        if isinstance(item, str):
            return {"type": "text", "text": item}
        return {"type": "tool_use", "id": item.id, "name": item.tool, "input": item.input}

    usage = {"input_tokens": 10, "cache_creation_input_tokens": 990, "cache_read_input_tokens": step.tokens - 1000}
    return {
        "id": f"msg_mock{number:04}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block(item) for item in step.blocks],
        "stop_reason": "tool_use" if any(isinstance(item, Call) for item in step.blocks) else "end_turn",
        "usage": {**usage, "output_tokens": 30},
    }


def _events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 30}}
    yield {"type": "message_stop"}
