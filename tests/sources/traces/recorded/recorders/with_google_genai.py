"""Record google-genai under OpenTelemetry's or OpenInference's instrumentation.

    pip install 'google-genai<3' opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
    pip install opentelemetry-instrumentation-google-genai
    pip install openinference-instrumentation-google-genai
    python loopback.py genai-KIND-MODE.json python with_google_genai.py KIND MODE
    python loopback.py genai-otel-console.txt python with_google_genai.py otel console

KIND is otel or openinference; MODE is plain or stream. The passages are only in the prompt.
"""

import os
import sys

import loopback
from google import genai
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

kind, mode = sys.argv[1:]
loopback.provider(ConsoleSpanExporter() if mode == "console" else None)
if kind == "otel":
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    from opentelemetry.instrumentation.google_genai import GoogleGenAiSdkInstrumentor

    GoogleGenAiSdkInstrumentor().instrument()
    package = "opentelemetry-instrumentation-google-genai"
else:
    from openinference.instrumentation.google_genai import GoogleGenAIInstrumentor

    GoogleGenAIInstrumentor().instrument()
    package = "openinference-instrumentation-google-genai"
client = genai.Client(api_key="unused", http_options={"base_url": loopback.URL})


def answer(question):
    system = loopback.messages(question, loopback.CORPUS[question]["passages"])[0]["content"]
    request = {"model": "mock", "contents": question, "config": {"system_instruction": system}}
    if mode == "stream":
        return "".join(c.text or "" for c in client.models.generate_content_stream(**request))
    return client.models.generate_content(**request).text


loopback.ask(answer, package, "google-genai")
