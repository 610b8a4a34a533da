"""Record a Pydantic AI agent with a search tool.

    pip install 'pydantic-ai-slim[openai]' opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
    python loopback.py pydantic-ai-MODE.json python with_pydantic_ai.py MODE

MODE is plain, structured, stream, structured-stream or plain-v6 (instrumentation format 6).
"""

import asyncio
import sys

import loopback
from pydantic import BaseModel
from pydantic_ai import Agent, InstrumentationSettings


class Reply(BaseModel):
    answer: str
    confident: bool


mode = sys.argv[1]
loopback.provider()
Agent.instrument_all(InstrumentationSettings(version=6) if "v6" in mode else True)
output = Reply if "structured" in mode else str
agent = Agent("openai-chat:mock", name="rag", instructions="Search first.", output_type=output)


@agent.tool_plain
def search(query: str) -> list[dict]:
    """Search the help centre."""
    return loopback.documents(query.capitalize() + "?")


async def answer(question):
    if "stream" in mode:
        async with agent.run_stream(question) as result:
            reply = await result.get_output()
    else:
        reply = (await agent.run(question)).output
    return getattr(reply, "answer", reply)


with asyncio.Runner() as runner:
    loopback.ask(lambda q: runner.run(answer(q)), "pydantic-ai-slim")
