"""Record Langfuse's decorator and OpenAI wrapper.

pip install langfuse openai
python loopback.py langfuse-MODE.json python with_langfuse.py MODE

MODE is plain, stream-text or stream-chunks.
"""

import sys

import loopback
from langfuse import Langfuse, observe
from langfuse.openai import OpenAI

langfuse = Langfuse(public_key="unused", secret_key="unused")


@observe(as_type="retriever")
def retrieve(question):
    return loopback.documents(question)


def complete(question, **options):
    messages = loopback.messages(question, [d["text"] for d in retrieve(question)])
    return OpenAI().chat.completions.create(model="mock", messages=messages, **options)


@observe()
def answer(user_id, question):
    return complete(question).choices[0].message.content


@observe()
def answer_text(user_id, question):
    for chunk in complete(question, stream=True):
        if piece := chunk.choices[0].delta.content:
            yield piece


@observe()
def answer_chunks(user_id, question):
    yield from complete(question, stream=True)


apps = {
    "plain": lambda q: answer("user-42", q),
    "stream-text": lambda q: "".join(answer_text("user-42", q)),
    "stream-chunks": lambda q: "".join(
        chunk.choices[0].delta.content or "" for chunk in answer_chunks("user-42", q)
    ),
}
loopback.ask(apps[sys.argv[1]], "langfuse", "openai")
langfuse.shutdown()
