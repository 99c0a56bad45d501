"""The packages that `packaging/build.py` built, and an npm registry on loopback that serves them."""

import json
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def dist() -> Path:
    return Path(os.environ["E2E_DIST"])


def manifest_of(package: Path) -> dict[str, object]:
    with tarfile.open(package) as members:
        manifest = members.extractfile("package/package.json")
        assert manifest
        return dict(json.load(manifest))


class Registry:
    def __init__(self) -> None:
        answers: dict[str, bytes] = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = answers.get(self.path, b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        for package in dist().glob("*.tgz"):
            manifest = manifest_of(package) | {"dist": {"tarball": f"{self.url}/{package.name}"}}
            name, version = manifest["name"], manifest["version"]
            listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
            answers[f"/{name}"] = json.dumps(listing).encode()
            answers[f"/{package.name}"] = package.read_bytes()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
