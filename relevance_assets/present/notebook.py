"""An evaluation as a notebook shows it. It has no colours of its own, so it suits any theme."""

from collections.abc import Sequence

from jinja2 import Environment, StrictUndefined

from relevance_assets.present import wording
from relevance_assets.present.caveats import caveats
from relevance_assets.present.headline import headline
from relevance_assets.present.summary import Summary

# Without these two classes, Jupyter typesets the text between two dollar signs as a formula.
_TEMPLATE = """\
<div class="tex2jax_ignore mathjax_ignore">
<p><strong>{{ headline.said }}</strong> {{ headline.more }}</p>
<table>
<tr><th></th><th>mean</th>{% if before %}<th>baseline</th>{% endif %}<th>scale</th></tr>
{% for name in summary.intervals %}
<tr><th>{{ summary.metrics[name].title }}</th><td>{{ number(summary.means[name].mean) }}</td>
{% if before %}<td>{{ number(before.get(name)) }}</td>{% endif %}
<td>{{ wording.scale(summary.metrics[name]) }}</td></tr>
{% endfor %}
</table>
{% if summary.fixes.top %}
<p><strong>What to fix.</strong> {{ summary.failing }}</p>
<ol>
{% for fix in summary.fixes.top %}
<li>{{ fix.problem }} {{ fix.action }}
{% for case in fix.examples[:1] %}<br>Such as: <q>{{ case.query | truncate(120) }}</q>{% endfor %}
</li>
{% endfor %}
</ol>
{% endif %}
{% for caveat in caveats %}<p>{{ caveat }}</p>{% endfor %}
<p><small>Evaluation {{ summary.evaluation.evaluation_id }} of {{ summary.evaluation.dataset }}:
{{ wording.count(summary.evaluation.cases, "case") }}, judged by {{ summary.judge }}.
Each grade and its reason is in <code>.all_scores</code>.</small></p>
</div>"""


def html(summary: Summary, warnings: Sequence[str]) -> str:
    reports = summary.drift.reports if summary.drift else ()
    alerts = [f"Alert: {alert.message}" for alert in summary.other_alerts]
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    return environment.from_string(_TEMPLATE).render(
        summary=summary,
        headline=headline(summary),
        before={row.metric: row.baseline_mean for row in reports},
        caveats=[*alerts, *caveats(summary), *warnings],
        number=lambda value: "-" if value is None else f"{value:.2f}",
        wording=wording,
    )
