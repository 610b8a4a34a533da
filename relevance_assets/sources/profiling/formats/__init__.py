"""Other tools' exports. A module for each recognises its files as a whole.

A name means different things in different tools: `reference` is a gold answer in ragas and a
passage in Phoenix. So a module says only what the known names of `names.py` would get wrong.
"""

from typing import Any

from relevance_assets.sources.layout import Layout
from relevance_assets.sources.profiling.formats import (
    azure,
    bedrock,
    deepeval,
    haystack,
    langsmith,
    llamaindex,
    mlflow,
    phoenix,
    promptfoo,
    ragas,
)
from relevance_assets.sources.profiling.nesting import Flat

# Those with the most telling columns come first.
_TOOLS = (
    bedrock,
    promptfoo,
    phoenix,
    mlflow,
    langsmith,
    azure,
    deepeval,
    llamaindex,
    haystack,
    ragas,
)


def recognise(flat: Flat) -> Layout:
    """The format of the first tool that knows the table. It may add columns, or tidy cells."""
    return next(filter(None, (tool.recognise(flat) for tool in _TOOLS)), Layout())


def records_in(document: dict[str, Any]) -> list[Any] | None:
    """The rows of a JSON document that holds more than one list, if a tool knows which."""
    tools = (promptfoo, deepeval, llamaindex)
    return next(filter(None, (tool.records_in(document) for tool in tools)), None)
