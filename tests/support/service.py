"""A scripted RAG service on loopback, with the fields of the example's."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIELDS = {"body": {"question": "{query}"}, "answer": "result.text", "passages": "sources[].content"}


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, dict(self.headers), body))
        status, content, *headers = self.server.reply(body)
        if isinstance(content, Iterator):
            self.stream(status, content, headers)
            return
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in [("Content-Length", len(data)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def stream(self, status, chunks, headers):
        """An error in `chunks` drops the connection."""
        self.protocol_version = "HTTP/1.1"
        self.send_response(status)
        for header in [("Transfer-Encoding", "chunked"), ("Connection", "close"), *headers]:
            self.send_header(*header)
        self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def serving(reply):
    """`reply` takes a request's body, and returns a status, a body and any headers.

    A body that is an iterator of bytes is streamed.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.seen, server.reply, server.handle_error = [], reply, lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}/ask"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
