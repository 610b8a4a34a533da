"""The scripted endpoint with a judge that reads no marks, but grades as a function says."""

import json
import re

from tests.support.scripted_endpoint import Endpoint, Script, passages_in


class Judge(Endpoint):
    """`grade` takes a query and an item's text, and gives a grade from 1 to 5."""

    def __init__(self, grade):
        super().__init__(Script())
        self.grade, self.query = grade, ""

    def verdict(self, request, texts):
        self.query = json.loads(re.search(r'^Query: (".*")$', texts[-1], re.MULTILINE)[1])
        return super().verdict(request, texts)

    def score(self, kind, text, model):
        if kind == "answer":
            text = json.loads(re.search(r'^Answer: (".*")$', text, re.MULTILINE)[1])
        return self.grade(self.query, text)

    def levels(self, request, schema, message):
        """The grade's place among a sentence rubric's levels."""
        verdicts = super().levels(request, schema, message)
        if "$defs" not in schema:
            return verdicts
        names = schema["$defs"]["verdict"]["properties"]["grade"]["enum"]
        names = [name for name in names if name != "no_claim"]
        for item in passages_in(message):
            place = (self.grade(self.query, item["text"]) - 1) * len(names) // 5
            verdicts[item["id"]]["grade"] = names[place]
        return verdicts


def by_words(query, text):
    """It sees only whether a text names the query's last word."""
    return 5 if re.findall(r"\w+", query)[-1] in text else 2
