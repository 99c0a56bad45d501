"""A scripted stand-in for the Chat Completions API, which Copilot CLI and OpenCode both speak."""

import json
import re
import time

from rig.claude_api import SUMMARY, Api, Call, Json, Kind, Request, Step
from rig.client import restated
from rig.server import Exchange


def _message(message: Json) -> Json:
    content = message.get("content") or []
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
        return {"role": "user", "content": [result]}
    return {"role": message["role"], "content": content}


def _delta(step: Step) -> Json:
    calls = [block for block in step.blocks if isinstance(block, Call)]
    text = "\n\n".join(block for block in step.blocks if isinstance(block, str))
    functions = [{"name": call.tool, "arguments": json.dumps(call.input)} for call in calls]
    listed = [
        {"index": index, "id": call.id, "type": "function", "function": function}
        for index, (call, function) in enumerate(zip(calls, functions, strict=True))
    ]
    return {"role": "assistant", "content": text, **({"tool_calls": listed} if listed else {})}


class CompletionsApi(Api):
    """`summary_cues` are words by which the last message of a request asks for a summary. A response takes `delay`."""

    def __init__(self, *summary_cues: str, delay: float = 0) -> None:
        super().__init__()
        self._delay = delay
        self._summary_cues = summary_cues

    def _request(self, body: Json) -> Request:
        tools = [tool["function"]["name"] for tool in body.get("tools") or [] if "function" in tool]
        last = json.dumps(body["messages"][-1])
        is_summary = any(cue in last for cue in self._summary_cues)
        kind: Kind = "summary" if is_summary else "turn" if tools else "side"
        return restated([_message(message) for message in body["messages"]], tools, kind)

    def _answer(self, exchange: Exchange, body: Json) -> None:
        if "messages" not in body:
            return exchange.send_json({}, 404)
        request = self._request(body)
        step = self.step_for(request)
        time.sleep(self._delay)
        delta = _delta(step)
        if request.kind == "summary":
            # OpenCode 2 refuses a summary without the headings that it asked for.
            headings = re.findall(r"^#+ .*$", request.news.rpartition("## Objective")[2], re.MULTILINE)
            delta["content"] = "\n".join(["## Objective", *headings, SUMMARY])
        reason = "tool_calls" if "tool_calls" in delta else "stop"
        usage = {"prompt_tokens": step.tokens - 50, "completion_tokens": 50, "total_tokens": step.tokens}
        common = {"id": str(id(step)), "created": 1, "model": body["model"]}
        if not body.get("stream"):
            choice = {"index": 0, "message": delta, "finish_reason": reason}
            return exchange.send_json({**common, "object": "chat.completion", "choices": [choice], "usage": usage})
        common["object"] = "chat.completion.chunk"
        return exchange.send_events(
            [
                {**common, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
                {**common, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
            ]
        )
