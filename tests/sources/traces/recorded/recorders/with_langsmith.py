"""Record LangSmith's decorator and OpenAI wrapper, or LangChain traced by LangSmith.

    pip install 'langsmith[otel]' openai langchain langchain-openai
    python loopback.py langsmith-otel-MODE.json python with_langsmith.py otel MODE
    python loopback.py langsmith-runs-MODE.jsonl python with_langsmith.py langsmith MODE

MODE is plain, stream-text, stream-chunks, lcel, lcel-stream, agent or agent-stream.
"""

import os
import sys

import loopback
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool
from langchain_openai import ChatOpenAI
from langsmith import traceable
from langsmith.run_trees import get_cached_client
from langsmith.wrappers import wrap_openai
from openai import OpenAI

transport, mode = sys.argv[1:]
os.environ.update(
    LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE=transport, LANGSMITH_API_KEY="unused"
)
if transport == "otel":
    loopback.provider()


@traceable(run_type="retriever")
def retrieve(question):
    return [
        {"page_content": d["text"], "type": "Document", "metadata": {"id": d["id"]}}
        for d in loopback.documents(question)
    ]


def complete(question, **options):
    messages = loopback.messages(question, [d["page_content"] for d in retrieve(question)])
    return wrap_openai(OpenAI()).chat.completions.create(model="mock", messages=messages, **options)


@traceable
def answer(user_id, question):
    return complete(question).choices[0].message.content


@traceable
def answer_text(user_id, question):
    for chunk in complete(question, stream=True):
        if piece := chunk.choices[0].delta.content:
            yield piece


@traceable
def answer_chunks(user_id, question):
    yield from complete(question, stream=True)


class Retriever(BaseRetriever):
    def _get_relevant_documents(self, query):
        found = loopback.documents(query.capitalize().rstrip("?") + "?")
        return [Document(d["text"], id=d["id"]) for d in found]


model = ChatOpenAI(model="mock")
context = Retriever() | (lambda found: "\n\n".join(d.page_content for d in found))
prompt = ChatPromptTemplate(loopback.messages("{question}", ["{context}"]))
chain = {"context": context, "question": RunnablePassthrough()} | prompt | model | StrOutputParser()
agent = create_agent(model, [create_retriever_tool(Retriever(), "search", "Search the help.")])
apps = {
    "plain": lambda q: answer("user-42", q),
    "stream-text": lambda q: "".join(answer_text("user-42", q)),
    "stream-chunks": lambda q: "".join(
        chunk.choices[0].delta.content or "" for chunk in answer_chunks("user-42", q)
    ),
    "lcel": chain.invoke,
    "lcel-stream": lambda q: "".join(chain.stream(q)),
    "agent": lambda q: agent.invoke({"messages": [("user", q)]})["messages"][-1].content,
    "agent-stream": lambda q: "".join(
        message.content
        for message, _ in agent.stream({"messages": [("user", q)]}, stream_mode="messages")
        if message.type != "tool"
    ),
}
loopback.ask(
    apps[mode], "langsmith", "langchain" if mode.startswith(("lcel", "agent")) else "openai"
)
get_cached_client().flush()
