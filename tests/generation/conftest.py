"""A scripted writer, and documents that it can write sound questions about."""

import json
import re
from pathlib import Path

import pytest


def fact_sheet(number):
    return (
        f"# Depot D{number}x\n\nThe depot D{number}x keeps {100 + number} cargo bikes in stock. "
        f"A mechanic named M{number}q repairs the frames there on every weekday morning.\n"
    )


def sound_reply(rubric, message):
    depots = list(dict.fromkeys(re.findall(r"depot D(\d+)x", message)))
    name, other = f"D{depots[0]}x", f"D{depots[-1]}x"
    stock = f"The depot {name} keeps {100 + int(depots[0])} cargo bikes in stock."
    answer = f"{100 + int(depots[0])} cargo bikes."
    match rubric:
        case "write_fact":
            return {"quote": stock, "question": f"How many bikes has {name}?", "answer": answer}
        case "write_hurried":
            return {"quote": stock, "question": f"{name} Bike Count?", "answer": answer}
        case "write_several":
            return {
                "quote_1": stock,
                "quote_2": f"A mechanic named M{depots[-1]}q repairs the frames",
                "question": f"How many bikes has {name}, and who mends those of {other}?",
                "answer": f"{answer} M{depots[-1]}q repairs the frames.",
            }
        case "write_unanswerable":
            return {
                "answered_question": f"How many bikes has {name}?",
                "open_question": f"Who owns the roof of depot {name}?",
            }
    texts, _, question = message.rpartition("Question:")
    owned = f"roof of depot {name} belongs" in texts
    return {"finding": "Scripted.", "answered": "roof" not in question or owned}


class Writer:
    """`change` gets each sound reply's rubric and fields, and returns the fields to replace."""

    def __init__(self, workspace):
        self.workspace, self.docs = workspace, workspace.root / "docs"
        self.output = workspace.root / "cases.jsonl"
        self.change = lambda rubric, fields: {}
        workspace.endpoint.endpoint.verdict = self._reply
        self.docs.mkdir()

    def _reply(self, request, texts):
        rubric = request["response_format"]["json_schema"]["name"].removesuffix("_verdict")
        fields = sound_reply(rubric, texts[-1])
        return fields | self.change(rubric, fields)

    def stock(self, count):
        for number in range(count):
            Path(self.docs, f"depot-{number}.md").write_text(fact_sheet(number))

    def generate(self, wanted, *more, status=0):
        arguments = "generate", self.docs, "-n", wanted, "--output", self.output, *more
        return self.workspace.cli(*arguments, status=status)

    @property
    def requests(self):
        return self.workspace.endpoint.stats["requests"]

    @property
    def cases(self):
        return [json.loads(line) for line in self.output.read_text().splitlines()]


@pytest.fixture
def writer(workspace):
    made = Writer(workspace)
    made.stock(40)
    return made
