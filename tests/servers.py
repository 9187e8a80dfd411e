"""A web server on loopback that serves a folder, and fails in the ways that real ones do."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Server(ThreadingHTTPServer):
    #: "ranges", "whole" (ignores a range), "chunked" (no length) or "unframed" (neither).
    style = "ranges"
    #: The status for a folder or a file that is not there.
    absent = 404
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.closing = [], threading.Event()

    def fault(self, request):
        """Tests replace this, to give a status, "silence", "stall" or "break"."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        server.requests.append(self)
        fault, file = server.fault(self), server.folder / unquote(urlsplit(self.path).path)[1:]
        if fault == "silence":
            server.closing.wait()
        elif isinstance(fault, int) or not file.is_file():
            self.begin(fault if isinstance(fault, int) else server.absent, {"Content-Length": 0})
        else:
            with suppress(ConnectionError):
                self.send(file.read_bytes(), fault)

    do_HEAD = do_GET

    def send(self, content, fault):
        style, status, headers = self.server.style, 200, {}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if wanted and style == "ranges":
            start, size = int(wanted[1]), len(content)
            content = content[start : int(wanted[2]) + 1]
            status = 206 if content else 416
            headers["Content-Range"] = f"bytes {start}-{start + len(content) - 1}/{size}"
        if style == "chunked":
            headers["Transfer-Encoding"] = "chunked"
            content = b"%x\r\n%s\r\n0\r\n\r\n" % (len(content), content)
        elif style != "unframed":
            headers["Content-Length"] = len(content)
        self.begin(status, headers)
        if self.command == "GET":
            self.wfile.write(content[: len(content) // 2] if fault else content)
            if fault == "stall":
                self.server.closing.wait()

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
