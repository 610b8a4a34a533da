"""A case's texts, wrapped as applications, providers and tracers record them."""

import csv
import io
import json
from itertools import pairwise

THOUGHT = "The first note fits, so I will use it."


def pieces(text, random):
    """Cut anywhere, as a model's tokens are."""
    cuts = sorted(random.sample(range(1, len(text)), min(random.randint(1, 6), len(text) - 1)))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def words(text):
    first, *rest = text.split(" ")
    return [first, *(f" {word}" for word in rest)]


def server_sent(events, end=""):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end


def openai_chunks(parts):
    deltas = [{"role": "assistant", "reasoning_content": THOUGHT}, *({"content": p} for p in parts)]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return [*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}]


def anthropic_events(parts):
    deltas = [{"type": "thinking_delta", "thinking": THOUGHT}]
    deltas += [{"type": "text_delta", "text": part} for part in parts]
    events = [{"type": "content_block_delta", "delta": delta} for delta in deltas]
    return [{"type": "message_start"}, *events, {"type": "message_stop"}]


def responses_events(parts):
    events = [{"type": "response.reasoning_summary_text.delta", "delta": THOUGHT}]
    events += [{"type": "response.output_text.delta", "delta": part} for part in parts]
    return [{"type": "response.created"}, *events, {"type": "response.completed"}]


def gemini_chunks(parts):
    given = [{"text": THOUGHT, "thought": True}, *({"text": part} for part in parts)]
    chunks = [{"content": {"role": "model", "parts": [part]}} for part in given]
    chunks[-1]["finishReason"] = "STOP"
    return [{"candidates": [chunk]} for chunk in chunks]


def ollama_chunks(parts):
    said = [{"role": "assistant", "content": part} for part in [*parts, ""]]
    return [{"message": message, "done": not message["content"]} for message in said]


def said(text):
    return {"role": "assistant", "content": text}


CALL = {"role": "assistant", "content": "Let me look.", "tool_calls": [{"id": "1"}]}
WHOLE_ANSWERS = [
    lambda text: text,
    lambda text: {"answer": text, "seconds": 2},
    lambda text: {"status": "ok", "data": {"reply": text}},
    lambda text: {"choices": [{"index": 0, "message": said(text)}]},
    lambda text: {"messages": [CALL, {"role": "tool", "content": "Noon."}, said(text)]},
    lambda text: said([{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": text}]),
    lambda text: {"output": [{"type": "reasoning"}, said([{"type": "output_text", "text": text}])]},
    lambda text: [said(text)],
    lambda text: [{"type": "AIMessageChunk", "content": word} for word in words(text)],
    lambda text: {"output": words(text)},
    lambda text: [{"answer": word} for word in words(text)],
]
CHUNKS = [openai_chunks, anthropic_events, responses_events, gemini_chunks, ollama_chunks]
STREAMS = [list, server_sent, lambda events: "".join(json.dumps(event) + "\n" for event in events)]
QUESTIONS = [
    lambda text: text,
    lambda text: {"user_id": "u-4821", "question": text},
    lambda text: {"args": ["u-4821", text], "kwargs": {}},
    lambda text: {"args": ["u-4821"], "kwargs": {"query": text}},
    lambda text: [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}],
    lambda text: {"contents": [{"role": "user", "parts": [{"text": text}]}]},
    lambda text: {"messages": [["human", text]]},
]
PASSAGES = [
    lambda texts: texts,
    lambda texts: [{"page_content": text, "metadata": {}} for text in texts],
    lambda texts: [[{"page_content": text}, 0.5] for text in texts],
    lambda texts: {"retrievalResults": [{"content": {"text": text}} for text in texts]},
    lambda texts: {"hits": {"hits": [{"_score": 2, "_source": {"body": text}} for text in texts]}},
    lambda texts: {f"doc-{number}": text for number, text in enumerate(texts)},
    lambda texts: [{f"[doc{number}]": {"content": text}} for number, text in enumerate(texts)],
]


def answer(text, random):
    if random.random() < 0.5:
        return random.choice(WHOLE_ANSWERS)(text)
    return random.choice(STREAMS)(random.choice(CHUNKS)(pieces(text, random)))


def encoded(value, random, at_least=1):
    """As one text: printed by JSON or Python, and perhaps encoded again."""
    if not isinstance(value, str):
        value, at_least = random.choice([json.dumps, repr])(value), at_least - 1
    for _ in range(random.randint(max(at_least, 0), 2)):
        value = json.dumps(value, ensure_ascii=random.random() < 0.5)
    return value


def fields(question, reply, texts, random):
    """The question, the answer and the passages, each as one text."""
    wrapped = (
        random.choice(QUESTIONS)(question),
        answer(reply, random),
        random.choice(PASSAGES)(texts),
    )
    return [encoded(value, random) for value in wrapped]


def observations(asked, answered, found, trace="t"):
    """As Langfuse exports a request with one search."""
    root = {"id": "a", "parentObservationId": None, "type": "SPAN", "name": "ask"}
    search = {"id": "b", "parentObservationId": "a", "type": "RETRIEVER", "name": "find"}
    spans = root | {"input": asked, "output": answered}, search | {"output": found}
    return "".join(json.dumps(span | {"traceId": trace}) + "\n" for span in spans)


def table(header, *rows):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue()
