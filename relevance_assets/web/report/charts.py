"""Charts: Vega-Lite, drawn here as SVG, so that the page needs no plotting library of its own.

Colours are the page's CSS variables, and follow its theme. A user's only texts in a chart are the
names of evaluations, settings and levels, which Vega escapes.
"""

import json
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from relevance_assets.domain.sweeps import Trial
from relevance_assets.present.page import GradeCounts, History, Split, Trend, Tuning
from relevance_assets.text.plain import one_line

Spec = dict[str, Any]
INK, SOFT, LINE, CARD = "var(--ink)", "var(--soft)", "var(--line)", "var(--card)"
ACCENT, WARM, FAINT = "var(--accent)", "var(--warm)", "var(--faint)"
_WIDTH = 400  # legible both on a phone and in half of a desktop's page
_WIDE = 520  # for a chart that has a row to itself
_CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "text": {"color": INK, "fontSize": 12},
    "axis": {
        "labelColor": SOFT,
        "labelFontSize": 12,
        "labelPadding": 6,
        "titleColor": SOFT,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": LINE,
        "domain": False,
        "ticks": False,
    },
}


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def trend(found: Trend, history: History) -> Markup:
    rows: list[Spec] = [
        {"x": one.place, "y": one.mean.value, "line": one.line, "reliable": one.reliable}
        | dict(zip(("low", "high"), one.mean.interval or (one.mean.value,) * 2, strict=True))
        for one in found.points
    ]
    floor, ceiling = found.bounds
    for row in rows:
        row |= {"low": max(row["low"], floor), "high": min(row["high"], ceiling)}
    low, high = min(row["low"] for row in rows), max(row["high"] for row in rows)
    margin = max((high - low) / 8, 0.1)  # so that a hair's change doesn't fill the chart
    last, labels = len(history.times) - 1, _labels(history)
    is_crowded = last >= 5  # the names are then slanted, and up to 17 of them fit
    axis = {
        "values": list(range(last, -1, -(last // 17 + 1))),
        "labelAngle": -50 if is_crowded else 0,
        "labelExpr": f"{json.dumps(labels)}[datum.value]",
        "labelLimit": 80 if is_crowded else _WIDTH / (last + 1) - 16,
        "labelOverlap": False,
        "grid": False,
    }
    x = _number("x", [-0.5, last + 0.5], axis)
    y = _number("y", [max(low - margin, floor), min(high + margin, ceiling)], {"tickCount": 4})
    y["scale"]["nice"] = 4
    marks = [{"x": place - 0.5, "text": text} for place, text in found.marks.items()]
    size = 70 if last < 20 else 25
    points = [{**row, "fill": ACCENT if row["reliable"] else CARD} for row in rows]
    return _draw(
        210 if is_crowded else 170,
        _layer(marks, "rule", {"x": x}, color=SOFT, strokeDash=[3, 3]),
        _layer(marks, "text", {"x": x, "text": {"field": "text"}}, y=-8, fontWeight="bold"),
        _layer(
            rows,
            "rule",
            {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}},
            color=ACCENT,
            opacity=0.35,
            strokeWidth=4 if last < 20 else 2,
        ),
        _layer(rows, "line", {"x": x, "y": y, "detail": {"field": "line"}}, color=ACCENT),
        _layer(
            points,
            "point",
            {"x": x, "y": y, "fill": {"field": "fill", "scale": None}},
            stroke=ACCENT,
            opacity=1,
            size=size,
        ),
    )


def _labels(history: History) -> list[str]:
    """Each evaluation's name or, where it has none, when it was made."""
    one_day = history.times[0].date() == history.times[-1].date()
    times = [f"{time:%H:%M}" if one_day else f"{time:%b} {time.day}" for time in history.times]
    return [
        one_line(name or "")[:40] or time for name, time in zip(history.names, times, strict=True)
    ]


def split(found: Split) -> Markup:
    names = {"judge": "The judge", "system": found.system, "mix": "Mix of cases", "total": "Total"}
    rows: list[Spec] = [
        {
            "part": names[part],
            "x": effect.value or 0,
            "low": low,
            "high": high,
            "text": "–" if effect.value is None else signed(effect.value),
            "fill": FAINT if part == "total" else ACCENT,
        }
        for part, effect in found.parts.items()
        for low, high in [effect.interval or (effect.value or 0,) * 2]
    ]
    low, high = min(0, *(row["low"] for row in rows)), max(0, *(row["high"] for row in rows))
    margin = max(high - low, 0.1) / 12
    x = _number("x", [low - margin, high + margin], {"tickCount": 4})
    y = {"field": "part", "sort": None, "title": None, "axis": {"labelColor": INK}}
    return _draw(
        150,
        _layer(rows, "bar", {"x": x, "y": y, "fill": {"field": "fill", "scale": None}}, size=18),
        _layer(
            rows, "rule", {"x": x | {"field": "low"}, "x2": {"field": "high"}, "y": y}, color=INK
        ),
        _layer([{"x": 0}], "rule", {"x": x}, color=SOFT),
        _layer(
            rows,
            "text",
            {"y": y, "text": {"field": "text"}},
            x="width",
            dx=44,
            align="right",
            fontWeight="bold",
        ),
    )


def spread(found: GradeCounts) -> Markup:
    series = {"before": found.baseline, "now": found.counts}
    rows: list[Spec] = [
        {"grade": grade, "when": when, "y": count / (sum(counts) or 1)}
        for when, counts in series.items()
        if counts
        for grade, count in enumerate(counts, 1)
    ]
    labels = json.dumps([one_line(level.name) for level in found.levels])
    room = _WIDTH / len(found.levels) - 4
    axis = {"labelAngle": 0, "labelExpr": f"{labels}[datum.value - 1]", "labelLimit": room}
    at = {
        "x": {"field": "grade", "type": "ordinal", "title": None, "axis": axis},
        "xOffset": {"field": "when", "scale": {"paddingInner": 0.08}},
        "y": _number("y", [0, max(row["y"] for row in rows) or 1], None),
    }
    fill = {"field": "when", "scale": {"domain": list(series), "range": [FAINT, ACCENT]}}
    return _draw(
        170,
        _layer(rows, "bar", at | {"fill": fill | {"legend": None}}),
        _layer(rows, "text", at | {"text": {"field": "y", "format": ".0%"}}, dy=-8, fontSize=11),
    )


def tuning(found: Tuning) -> Markup:
    values = [point["value"] or 0 for point in found.points]
    ticks: Spec = {"tickMinStep": 1, "format": "d"} if found.whole else {"tickCount": 5}
    if found.whole and len(values) <= 5:
        ticks["values"] = values
    x = _number("value", [min(values), max(values)], ticks | {"grid": False, "title": found.axis})
    y = _number("y", [0, 1], {"format": ".0%", "values": [0, 0.25, 0.5, 0.75, 1]})
    chosen = [] if found.recommended is None else [{"value": found.recommended}]
    kept, noise = ({"x": x, "y": y | {"field": name}} for name in ("relevant_kept", "noise_let_in"))
    name = f"k = {found.recommended or 0:.0f}" if found.whole else "cut-off"
    dots = len(values) <= 20
    return _draw(
        200,
        _layer(chosen, "rule", {"x": x}, color=INK),
        _layer(chosen, "text", {"x": x}, text=name, y=-10, fontWeight="bold"),
        _layer(
            found.points,
            "line",
            noise,
            color=WARM,
            strokeDash=[5, 3],
            point=dots and {"color": WARM},
        ),
        _layer(found.points, "line", kept, color=ACCENT, point=dots and {"color": ACCENT}),
    )


def trials(found: Sequence[Trial]) -> Markup:
    """Quality against context size. A name stands above or below its point, if there is room."""
    sizes, qualities = [t.context_size or 0 for t in found], [t.quality or 0 for t in found]
    right, margin = max(sizes) * 1.15 or 1, max((max(qualities) - min(qualities)) / 6, 0.03)
    low, high = max(min(qualities) - margin, 0), max(qualities) + margin
    x = _number("x", [0, right], {"title": "Context, in characters a case", "tickCount": 5})
    y = _number("y", [low, high], {"title": "Quality", "tickCount": 5})
    y["axis"]["labelExpr"] = "datum.value > 1 ? '' : datum.label"
    rows: list[Spec] = [
        {
            "x": one.context_size,
            "y": one.quality,
            "text": one_line(one.name)[:30],
            "fill": ACCENT if one.outcome == "pass" else CARD,
            "recommended": one.recommended,
        }
        for one in sorted(found, key=lambda one: (not one.recommended, not one.best))
    ]
    named: list[Spec] = []
    line = (high - low) / 15  # the height of a name
    for row in rows:
        across = right * len(row["text"]) * 7 / _WIDE
        taken = [one["y"] for one in named if abs(row["x"] - one["x"]) <= across]
        for place in (row["y"] + line, row["y"] - line):
            if all(abs(place - other) > line for other in taken):
                named.append(row | {"y": place})
                break
    at, fill = {"x": x, "y": y}, {"fill": {"field": "fill", "scale": None}}
    chosen = [row for row in rows if row["recommended"]]
    return _draw(
        300,
        _layer(chosen, "point", at, stroke=INK, opacity=1, size=330),
        _layer(rows[::-1], "point", at | fill, stroke=ACCENT, opacity=1, size=90),
        _layer(named, "text", at | {"text": {"field": "text"}}),
        width=_WIDE,
    )


def _number(field: str, domain: list[float], axis: Spec | None) -> Spec:
    scale = {"domain": domain, "nice": False, "zero": False}
    axis = axis and {"title": None} | axis
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def _layer(rows: Sequence[Any], mark: str, encoding: Spec, **style: Any) -> Spec:
    drawn = {"type": mark, "aria": False, **style}  # the page gives the numbers in words
    return {"data": {"values": list(rows)}, "mark": drawn, "encoding": encoding}


def _draw(height: int, *layers: Spec, width: int = _WIDTH) -> Markup:
    import vl_convert

    spec = {
        "width": width,
        "height": height,
        "autosize": {"type": "fit", "contains": "padding"},
        "background": None,
        "config": _CONFIG,
        "layer": [layer for layer in layers if layer["data"]["values"]],
    }
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
