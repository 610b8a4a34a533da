"""Each figure on the report's first screen, worked out again from the public tables.

Only the cases and their grades are read, never a table of results.
"""

import html
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, stdev

import pytest
from scipy import stats

from relevance_assets.present.report import gather
from relevance_assets.web.report import render
from tests.support.project import case

SEEDS = (1, 3, 5, 6, 7)  # chosen so that, between them, they bring up many different sentences
TITLES = {
    "answer_score": "answer relevance",
    "passage_score": "passage relevance",
    "noise_ratio": "noise ratio",
    "distractor_count": "misleading passages per case",
    "duplicate_share": "duplicate share",
}
N = r"([-+]?[\d,]*\.?\d+)"


def baseline_cases():
    draw = random.Random(0)
    return [
        case(f"q{n}", draw.choice([3, 4, 5, 5]), 5, draw.choice([4, 5]), draw.choice([1, 2, 3]))
        | {"tags": {"topic": "legal" if n < 12 else "other"}}
        for n in range(36)
    ]


def worse_release(draw):
    def regraded(one, grade):
        return one | {"answer": f"{one['id']} reworded [[answer {grade}]]"}

    faults = {
        "grades": lambda one: regraded(one, draw.choice([1, 2])),
        "no answer": lambda one: one | {"answer": None},
        "no passages": lambda one: one | {"passages": None},
        "nothing found": lambda one: one | {"passages": (one["passages"] or [])[2:]},
        "evidence": lambda one: one | {"passages": (one["passages"] or [])[:1]},
        "copies": lambda one: (
            one
            | {
                "passages": [
                    (one["passages"] or [{"text": "x"}])[0] | {"id": f"c{n}"} for n in "123"
                ]
            }
        ),
        "ids": lambda one: one | {"id": f"new-{one['id']}"},
    }
    cases = baseline_cases()
    for name in draw.sample([*faults, "slice", "removed", "easy"], draw.randint(2, 4)):
        share = draw.choice([0.15, 0.4, 0.9])
        if name == "slice":
            cases = [regraded(c, 1) if c["tags"]["topic"] == "legal" else c for c in cases]
        elif name == "removed":
            cases = [one for one in cases if draw.random() > share / 3]
        elif name == "easy":
            cases += [case(f"easy{n}", 5, 5, 5, tags={"topic": "other"}) for n in range(20)]
        else:
            cases = [faults[name](one) if draw.random() < share else one for one in cases]
    return [one for one in cases if one["answer"] or one["passages"] is not None]


@dataclass
class Outputs:
    case_id: str
    topic: str
    texts: tuple
    answer: int | None
    passages: list[int] | None
    copies: int

    def value(self, metric):
        if metric == "answer_score":
            return self.answer
        if (grades := self.passages) is None:
            return None
        # Retrieving nothing counts as retrieving noise.
        return {
            "passage_score": fmean(grades or [2]),
            "noise_ratio": fmean(grade <= 2 for grade in grades or [2]),
            "distractor_count": grades.count(1),
            "duplicate_share": self.copies / (len(grades) or 1),
        }[metric]


def outputs(workspace, evaluation_id):
    """By query, which stays when a case gets a new id."""
    rows = workspace.sql(
        """SELECT query, case_id, tags['topic'], answer, passage_count,
            (SELECT list(text ORDER BY rank) FROM passages p
                WHERE (p.evaluation_id, p.case_id) = (g.evaluation_id, g.case_id))
        FROM golden_dataset g WHERE evaluation_id = ?""",
        evaluation_id,
    )
    grades, copies = defaultdict(list), defaultdict(int)
    for case_id, rubric, score, twin in workspace.sql(
        "SELECT case_id, rubric, score, duplicate_of FROM validated_scores WHERE evaluation_id = ?",
        evaluation_id,
    ):
        grades[case_id, rubric].append(score)
        copies[case_id] += twin is not None
    return {
        query: Outputs(
            own,
            topic,
            (answer, count, texts),
            next(iter(grades[own, "answer"]), None),
            None if count is None else grades[own, "passage"],
            copies[own],
        )
        for query, own, topic, answer, count, texts in rows
    }


def values(side, metric):
    return {q: one.value(metric) for q, one in side.items() if one.value(metric) is not None}


def effects(before, after, metric):
    """The system's part of the change is that of the shared cases; the rest is the mix."""
    old, new = values(before, metric), values(after, metric)
    shared = old.keys() & new.keys()
    total, smaller = fmean(new.values()) - fmean(old.values()), min(len(old), len(new))
    if len(shared) < smaller / 2:
        return {"system": total, "mix": 0}
    system = fmean(new[query] - old[query] for query in shared)
    return {"system": system, "mix": total - system}


class Screen:
    """The first screen's text. Checking a figure strikes it out, so that none goes unchecked."""

    def __init__(self, markup):
        self.text = re.sub(r"\s+", " ", html.unescape(re.sub(r"<[^>]+>", " ", markup)))
        self.text = self.text.replace("−", "-")

    def expect(self, pattern, *truth, tolerance=0.00501, keep=False):
        """With `keep`, only the one figure that ends the pattern is struck out."""

        def strike(found):
            shown = [float(figure.replace(",", "")) for figure in found.groups()]
            assert shown == pytest.approx(list(truth), abs=tolerance), found[0]
            return found[0].removesuffix(found[1]) if keep else "…"

        self.text, times = re.subn(pattern.replace("#", N), strike, self.text)
        return times

    def ignore(self, pattern):
        self.text = re.sub(pattern, "…", self.text)


def check_tile(metric, markup, before, after):
    tile, now = Screen(markup), list(values(after, metric).values())
    mean, parts = fmean(now), effects(before, after, metric)
    assert tile.expect(r"^[a-zA-Z ]+# ", mean)
    tile.ignore(r"\d to \d, ")
    tile.expect("# of # cases", len(now), len(after))
    tile.expect("# cases", len(after))
    if len(set(now)) > 1:
        reach = stats.t.ppf(0.975, len(now) - 1) * stdev(now) / len(now) ** 0.5
        low, high = {"noise_ratio": (0, 1), "distractor_count": (0, 99)}.get(metric, (1, 5))
        assert tile.expect("# to #", max(mean - reach, low), min(mean + reach, high))
    for part, words in {
        "system": "(?:your system|probably your system|could be chance|the number of passages)",
        "mix": "the mix",
    }.items():
        assert tile.expect(f"# {words}", parts[part]) == (abs(parts[part]) >= 0.005), tile.text
    tile.expect("# no change", sum(parts.values()))
    assert not re.search(r"\d", tile.text), tile.text


def check_moves(screen, before, after):
    """Such as "raised answer relevance by 0.20 and passage relevance by 0.10"."""
    move = f"(?:{'|'.join(TITLES.values())}) by {N}"
    pattern = f"(mix of cases )?(raised|lowered) ({move}(?:(?:,| and) {move})*)"
    for found in list(re.finditer(pattern, screen.text)):
        is_mix = found[1] or re.search(
            r"mix of cases \w+ [^:]{0,40}\d,?( and)? $", found.string[: found.start()]
        )
        for metric, title in TITLES.items():
            if size := re.search(f"{title} by {N}", found[3]):
                effect = effects(before, after, metric)["mix" if is_mix else "system"]
                shown = float(size[1]) * (1 if found[2] == "raised" else -1)
                assert shown == pytest.approx(effect, abs=0.00501), found[0]
    screen.ignore(move)


def check_losses(screen, before, after):
    shared = before.keys() & after.keys()
    for rubric in ("answer", "passage"):
        had, has = (values(side, f"{rubric}_score").keys() for side in (before, after))
        lost = (had & shared) - has
        told = screen.expect(
            f"Of the # cases with {rubric}s in the baseline, #", len(had), len(lost)
        )
        assert told == bool(lost)
    gone = before.keys() - shared
    assert screen.expect("lacks # of the baseline's #", len(gone), len(before)) == bool(gone)
    for metric, title in TITLES.items():
        old, new = values(before, metric), values(after, metric)
        for topic in ("legal", "other"):
            if own := [q for q in old.keys() & new.keys() if after[q].topic == topic]:
                screen.expect(
                    rf"={topic} [a-z ]+\. {title.capitalize()} went from # to # on its # cases\.",
                    fmean(old[query] for query in own),
                    fmean(new[query] for query in own),
                    len(own),
                )


def check_evidence(screen, before, after):
    def found(one):
        """Here a case's copies are always of its only passage."""
        relevant = sum(grade >= 4 for grade in one.passages)
        return min(relevant, 1) if one.copies else relevant

    both = [q for q in before.keys() & after.keys() if after[q].passages is not None]
    old, new = (fmean(found(side[query]) for query in both) for side in (before, after))
    whole = fmean(map(found, before.values()))
    pattern = r"passages found \(baseline's mean = 1\) fell by # on # cases"
    screen.expect(f"(?<=Relevant ){pattern}", (old - new) / whole, len(both))


def check_fixes(screen, before, after):
    def lacks_evidence(one):
        return one.passages is not None and max(one.passages, default=0) < 4

    def ignores_evidence(one):
        return one.passages is not None and not lacks_evidence(one) and (one.answer or 5) < 4

    def is_only_poor(one):
        return one.passages is None and (one.answer or 5) < 4

    problems = {
        "leave out facts": ignores_evidence,
        "lost passages": lacks_evidence,
        "is low, for no": is_only_poor,
    }
    for problem, has in problems.items():
        own = [query for query, one in after.items() if has(one)]
        new = sum(query in before and not has(before[query]) for query in own)
        screen.expect(rf"{problem}(?:(?!See the).)*See the #(?= case)", len(own), keep=True)
        screen.expect(rf"{problem}[a-z ]+\(# cases?, # new", len(own), new)
        screen.expect(rf"{problem}[a-z ]+\(# cases?", len(own))


def is_newly_failing(old, new):
    if (old.answer or 0) >= 4 > (new.answer or 5):
        return True
    if old.passages is None or new.passages is None:
        return False
    lost_all = max(old.passages, default=0) >= 4 > max(new.passages, default=0)
    return lost_all or new.passages.count(1) > old.passages.count(1)


def check_sentences(screen, before, after):
    answers, shared = values(after, "answer_score"), before.keys() & after.keys()
    retrieved = [one for one in after.values() if one.passages is not None]
    grades = [grade for one in retrieved for grade in one.passages]
    passing = 100 * fmean(grade >= 4 for grade in answers.values())
    assert screen.expect("#% of # answers? pass", passing, len(answers), tolerance=0.501)
    screen.expect("no answer for # more", len(after) - len(answers))
    screen.expect("#% of the retrieved", 100 * fmean(g >= 4 for g in grades), tolerance=0.501)
    failing = sum(
        answers.get(query, 5) < 4 or (one.passages is not None and max(one.passages, default=0) < 4)
        for query, one in after.items()
    )
    screen.expect("# of # cases? fails? in some way", failing, len(after))
    check_fixes(screen, before, after)
    screen.expect(
        "# cases? newly fails?", sum(is_newly_failing(before[q], after[q]) for q in shared)
    )
    screen.ignore(r"\d+ cases? counts? against the release")  # which the gate's statistics decide
    screen.expect("the outputs of #", sum(before[q].texts != after[q].texts for q in shared))
    screen.expect("the ids of #", sum(before[q].case_id != after[q].case_id for q in shared))
    screen.expect("# cases? added", len(after) - len(shared))
    screen.expect("# cases? removed", len(before) - len(shared))
    items = len(answers) + len(grades)
    assert screen.expect("#% scored # of # items", 100, items, items)
    assert screen.expect("Cases #", len(after))


def check_screen(markup, before, after, requests, tokens):
    tile = r'<div class="score" data-metric="(\w+)">(.*?)</div>'
    tiles = re.findall(tile, markup, re.S)
    assert len(tiles) == 4
    for metric, inside in tiles:
        check_tile(metric, inside, before, after)
    # Warnings are about the file's lines, which no table holds.
    screen = Screen(re.sub(f"{tile}|<b>Warning.*?</li>", "", markup, flags=re.S))
    assert "got better" not in screen.text
    check_losses(screen, before, after)
    check_evidence(screen, before, after)
    check_moves(screen, before, after)
    check_sentences(screen, before, after)
    paid = r"# requests? (?:\([^)]*\)|[a-z ]+), # tokens"
    assert screen.expect(paid, requests, tokens) == bool(requests)
    screen.ignore(r"\d+ close calls? looked at again")
    screen.ignore(r"(new-)?(q|easy)\d+|and \d+ more|95% intervals")
    # The gate's statistics (ranking, bounds, p-values) are tested with the gate.
    screen.ignore(r"(Hit rate|Relevant …|Ranking of relevant).*? allowed( \(p [^)]+\))?")
    screen.ignore(r"went from \S+ to \S+ on its \d+ cases, with those that can't be compared")
    assert not re.search(r"\d", screen.text), screen.text


@pytest.mark.wording  # it finds each figure by the words around it
def test_each_figure_follows_from_the_public_tables(workspace, no_charts):
    baseline = workspace.complete(baseline_cases(), name="first")
    before = outputs(workspace, baseline.evaluation_id)
    for seed in SEEDS:
        cases = worse_release(random.Random(seed))
        own = workspace.complete(cases, trial=True).evaluation_id
        page = render(gather(workspace.project, own, with_cases=False))
        markup = re.search('<section id="finding">(.*?)</section>', page, re.S)[1]
        (usage,) = workspace.sql(
            "SELECT count(*), sum(input_tokens + output_tokens) FROM judge_calls "
            "WHERE evaluation_id = ?",
            own,
        )
        check_screen(markup, before, outputs(workspace, own), *usage)
