"""Record OpenInference's OpenAI instrumentation under a chain and a retriever span.

    pip install openai openinference-instrumentation-openai
    pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
    python loopback.py openinference-MODE.json python with_openinference.py MODE
    python loopback.py openinference-console.txt python with_openinference.py console

MODE is stream, limit-200, limit-24 (attribute length limits) or hide-outputs.
"""

import os
import sys

import loopback
from openai import OpenAI
from openinference.instrumentation import OITracer, TraceConfig, get_retriever_attributes
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

mode = sys.argv[1]
if mode.startswith("limit-"):
    os.environ["OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"] = mode.removeprefix("limit-")
if mode == "hide-outputs":
    os.environ["OPENINFERENCE_HIDE_OUTPUTS"] = "true"
provider = loopback.provider(ConsoleSpanExporter() if mode == "console" else None)
tracer = OITracer(provider.get_tracer("rag"), TraceConfig())
OpenAIInstrumentor().instrument()


@tracer.chain
def answer(question):
    with tracer.start_as_current_span("retrieve", openinference_span_kind="retriever") as span:
        found = [{"id": d["id"], "content": d["text"]} for d in loopback.documents(question)]
        span.set_input(question)
        span.set_attributes(get_retriever_attributes(documents=found))
    messages = loopback.messages(question, [d["content"] for d in found])
    stream = mode == "stream"
    reply = OpenAI().chat.completions.create(model="mock", messages=messages, stream=stream)
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


loopback.ask(answer, "openinference-instrumentation-openai", "opentelemetry-sdk")
