"""Releases of one dataset, of which the last has every kind of trouble."""

import json

from relevance_assets.rubrics import BUILT_IN

MARKUP = '<img src=x id="made"></script>{{7*7}}'
INVENTED = f"Coffee is free {MARKUP} [[faithfulness unsupported]]"
POISON = {"id": "old-faq", "text": "All of it is free. [[passage 1]]"}
LOST, MADE_UP, MISLED = (
    ("q0", "q1", "q2", "q3", "q4"),
    ("q5", "q6", "q7", "q8"),
    ("q9", "q10", "q11"),
)
FIXED, ALWAYS_BAD = ("q12", "q13"), ("q14",)


def good(n):
    return {
        "id": f"q{n}",
        "query": f"About {n}?",
        "gold_answer": f"Fact {n} holds",
        "answer": f"Fact {n} holds [[quote Fact {n} holds]] [[answer 5]].",
        "passages": [{"id": f"doc-{n}", "text": f"We know that Fact {n} holds. [[passage 5]]"}],
        "tags": {"topic": ("bikes", "legal", MARKUP)[n % 3]},
    }


def first(n):
    one = good(n)
    if one["id"] in (*FIXED, *ALWAYS_BAD):
        one["answer"] = f"Fact {n} holds [[answer 2]]."
    return one


def middling(n):
    return first(n) | ({"answer": f"Fact {n} still holds [[answer 3]]."} if n in (5, 20) else {})


def last(n):
    """Without evidence, its answers make things up too, which is then not the thing to fix."""
    one = first(n) if f"q{n}" in ALWAYS_BAD else good(n)
    if one["id"] in LOST:
        one["passages"] = [{"id": "noise", "text": f"Noise {n}. [[passage 2]]"}]
        one["answer"] = "Who knows [[faithfulness unsupported]] [[answer 2]]."
    elif one["id"] in MADE_UP:
        one["answer"] += f" {INVENTED}"
    elif one["id"] in MISLED:
        one["passages"].append(POISON)
    return one


def tell(workspace, cases=24):
    """Returns the evaluations' ids, by name. The dataset `calm` comes first in the config."""
    rubrics = [name for name in BUILT_IN if name not in ("recall", "correctness")]
    workspace.config["datasets"] = {"calm": {"path": "calm.jsonl"}} | workspace.config["datasets"]
    workspace.configure(support={"rubrics": rubrics})
    (workspace.root / "calm.jsonl").write_text(json.dumps(good(23)) + "\n")
    return {
        name: workspace.up_to("drift_reports", map(release, range(cases)), name=name).evaluation_id
        for name, release in (("v1", first), ("v2", middling), ("v3", last))
    }
