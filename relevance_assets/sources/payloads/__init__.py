"""What was recorded around a text, in a file or a trace: encodings, messages, chunks, streams.

`unwrap` takes the encodings off any value. `question`, `answer` and `documents` pick their part
from what it returns. Where the text is not there, each gives a `Lost`, which says why.
"""

from relevance_assets.sources.payloads.answers import answer
from relevance_assets.sources.payloads.questions import question
from relevance_assets.sources.payloads.unwrapping import Lost, stands_in, unwrap

__all__ = ["Lost", "answer", "question", "stands_in", "unwrap"]
