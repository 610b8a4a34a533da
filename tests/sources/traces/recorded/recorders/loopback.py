"""A mock model and a trace collector on loopback, for the recorders in this folder.

    pip install opentelemetry-proto
    python loopback.py OUT COMMAND...

Runs COMMAND against the mock and writes what it exported to OUT: OTLP JSON for .json, LangSmith
runs for .jsonl, its standard output for .txt. Paths and host details are removed. The questions
asked, the answers returned and the passages that reached the model go to expected.json beside OUT.
"""

import base64
import email
import gzip
import json
import os
import re
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path

CORPUS = {
    "How long do refunds take?": {
        "answer": "Refunds take five business days.",
        "passages": [
            "Refunds are paid within five business days of approval.",
            'A refund goes back to the card used, marked "returned".',
        ],
    },
    "When does the café open?": {
        "answer": "The café opens at 8 on weekdays.",
        "passages": [
            "The café is open from 8 to 17, Monday to Friday.",
            "On public holidays the café stays closed.",
        ],
    },
}
REASONING = "Let me check the passages."
URL = os.environ.get("MOCK_URL", "")
spans, runs, seen, cases, tools = [], {}, {}, [], set()


def documents(question):
    return [{"id": f"doc-{i}", "text": t} for i, t in enumerate(CORPUS[question]["passages"])]


def messages(question, texts):
    system = "Answer from the context.\n\nContext:\n" + "\n\n".join(texts)
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def ask(app, *packages):
    """Put each question to the app, and tell the collector what came back."""
    tool = ", ".join(f"{name} {version(name)}" for name in packages)
    for question in CORPUS:
        case = {"tool": tool, "query": question, "answer": app(question)}
        urllib.request.urlopen(f"{URL}/case", json.dumps(case).encode()).close()


def provider(exporter=None):
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    made = TracerProvider()
    made.add_span_processor(BatchSpanProcessor(exporter or OTLPSpanExporter()))
    trace.set_tracer_provider(made)
    return made


def look_up(request):
    text = json.dumps(request, ensure_ascii=False)
    question = next(q for q in CORPUS if q in text)
    seen[question] = [p for p in CORPUS[question]["passages"] if p[:30] in text]
    return question, CORPUS[question]["answer"]


def pieces(text):
    return re.findall(r"(?:\S+\s*){1,2}", text)


def chat(request):
    question, answer = look_up(request)
    offered = [tool["function"]["name"] for tool in request.get("tools", [])]
    structured = {"answer": answer, "confident": True}
    call = None
    if "search" in offered and not seen[question]:
        call = "search", {"query": question.lower().rstrip("?")}
    elif "final_result" in offered:
        call = "final_result", structured
    elif request.get("response_format", {}).get("type", "text") != "text":
        answer = json.dumps(structured, ensure_ascii=False)
    message, finish = {"content": answer}, "stop"
    deltas = [{"content": piece} for piece in pieces(answer)]
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1], ensure_ascii=False)}
        made = {"id": f"call_{call[0]}_{len(cases)}", "type": "function", "function": function}
        message, finish = {"content": None, "tool_calls": [made]}, "tool_calls"
        deltas = [{"tool_calls": [{"index": 0, **made}]}]
    head = {"id": f"chatcmpl-{os.urandom(4).hex()}", "created": 1700000000, "model": "mock"}
    usage = {"usage": {"prompt_tokens": 40, "completion_tokens": 8, "total_tokens": 48}}
    if not request.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], **usage}
    head["object"] = "chat.completion.chunk"
    deltas = [
        {"role": "assistant"},
        *({"reasoning_content": p} for p in pieces(REASONING)),
        *deltas,
    ]
    return [
        *({**head, "choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas),
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], **usage},
    ]


def gemini(request, stream):
    _, answer = look_up(request)
    parts = [{"text": REASONING, "thought": True}]
    parts += [{"text": piece} for piece in (pieces(answer) if stream else [answer])]
    replies = [
        {"candidates": [{"index": 0, "content": {"role": "model", "parts": group}}]}
        for group in ([[part] for part in parts] if stream else [parts])
    ]
    replies[-1]["candidates"][0]["finishReason"] = "STOP"
    replies[-1]["usageMetadata"] = {"promptTokenCount": 40, "candidatesTokenCount": 8}
    return replies if stream else replies[0]


def otlp(body, kind):
    if "json" in kind:
        return json.loads(body)
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    def hex_ids(node):
        ids = node.keys() & {"traceId", "spanId", "parentSpanId"}
        return node | {key: base64.b64decode(node[key]).hex() for key in ids}

    request = ExportTraceServiceRequest.FromString(body)
    return json.loads(MessageToJson(request, use_integers_for_enums=True), object_hook=hex_ids)


def multipart(body, kind):
    for part in email.message_from_bytes(f"Content-Type: {kind}\n\n".encode() + body).get_payload():
        _, run_id, *field = part.get_param("name", header="content-disposition").split(".")
        value = json.loads(part.get_payload(decode=True))
        update = {field[0]: value} if field else value
        runs.setdefault(run_id, {}).update({k: v for k, v in update.items() if v is not None})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def send(self, reply):
        kind, text = "application/json", json.dumps(reply)
        if isinstance(reply, list):
            kind, text = "text/event-stream", "".join(f"data: {json.dumps(r)}\n\n" for r in reply)
            text += "data: [DONE]\n\n" if "chat" in self.path else ""
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        info = {"batch_ingest_config": {"use_multipart_endpoint": True, "size_limit": 100}}
        info["batch_ingest_config"] |= {
            "scale_up_nthreads_limit": 1,
            "scale_up_qsize_trigger": 1000,
            "scale_down_nempty_trigger": 4,
        }
        self.send(CORPUS if self.path == "/corpus" else info)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        kind, reply = self.headers["Content-Type"], {}
        if self.path.endswith("/traces"):
            spans.extend(otlp(body, kind)["resourceSpans"])
        elif self.path.endswith("/multipart"):
            multipart(body, kind)
        elif self.path == "/case":
            case = json.loads(body)
            tools.add(case.pop("tool"))
            cases.append(case | {"passages": seen[case["query"]]})
        elif "/models/" in self.path:
            reply = gemini(json.loads(body), "stream" in self.path)
        else:
            reply = chat(json.loads(body))
        self.send(reply)


def main(out, command):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    env = {name: value for name, value in os.environ.items() if name in ("PATH", "SYSTEMROOT")}
    env |= {"MOCK_URL": url, "OPENAI_BASE_URL": f"{url}/v1", "OTEL_EXPORTER_OTLP_ENDPOINT": url}
    env |= {"LANGFUSE_BASE_URL": url, "LANGSMITH_ENDPOINT": url, "OTEL_SERVICE_NAME": "rag"}
    env |= {"OPENAI_API_KEY": "unused", "DO_NOT_TRACK": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    text = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    if out.suffix == ".json":
        for group in spans:
            kept = group["resource"]["attributes"]
            kept[:] = [a for a in kept if not a["key"].startswith(("process.", "host.", "os."))]
        text = json.dumps({"resourceSpans": spans}, ensure_ascii=False) + "\n"
    elif out.suffix == ".jsonl":
        from langsmith.schemas import Run

        for run in runs.values():
            run["extra"].get("runtime", {}).pop("platform", None)
        ordered = sorted(runs.values(), key=lambda run: run["dotted_order"], reverse=True)
        text = "".join(Run(**run).model_dump_json() + "\n" for run in ordered)
    for path in (Path(__file__).resolve().parent, Path.cwd(), sys.prefix):
        text = text.replace(str(path), "/app")
    out.write_text(text, encoding="utf-8")
    index = out.with_name("expected.json")
    expected = json.loads(index.read_bytes()) if index.exists() else {}
    expected[out.name] = {"tool": tools.pop(), "cases": cases}
    text = json.dumps(dict(sorted(expected.items())), indent=1, ensure_ascii=False)
    index.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
