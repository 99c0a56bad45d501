"""A web server on loopback, for mocks of model APIs."""

import contextlib
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LIMIT_WORDS = "The walrus has eaten your quota."
# Each API's way to say that the plan is used up, so that no client tries again.
USAGE_LIMIT = {
    "type": "error",
    "error": {
        "type": "usage_limit_reached",
        "code": "insufficient_quota",
        "message": LIMIT_WORDS,
        "details": [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "PerDay"}]}],
    },
}
LIMIT_HEADERS = (("x-should-retry", "false"), ("retry-after-ms", "1"), ("retry-after", "0"))


class Exchange(BaseHTTPRequestHandler):
    """One request, and the ways to answer it."""

    server: "Server"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        # An interrupted client hangs up.
        with contextlib.suppress(ConnectionError):
            if self.server.is_at_limit:
                self.server.refusals += 1
                self._send(429, "application/json", json.dumps(USAGE_LIMIT), LIMIT_HEADERS)
            else:
                self.server.answer(self, json.loads(body or "{}"))

    def do_GET(self) -> None:
        self.send_json({}, 404)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def send_json(self, value: object, status: int = 200) -> None:
        self._send(status, "application/json", json.dumps(value))

    def send_events(self, events: list[dict[str, Any]]) -> None:
        """Server-sent events, each named by its `type` if it has one."""
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        self._send(200, "text/event-stream", text)

    def _send(self, status: int, content_type: str, text: str, headers: tuple[tuple[str, str], ...] = ()) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    """Hands each POST and its JSON body to `answer`."""

    def __init__(self, answer: Callable[[Exchange, Any], None]) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.answer = answer
        self.is_at_limit = False
        self.refusals = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
