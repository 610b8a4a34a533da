// One case: its row in the list, and what opens under it. Users' text reaches the page only as
// text nodes.
"use strict";

const STRIP = 10; // grades of one rubric in a case's row
const AROUND = 120; // characters shown on each side of a piece of evidence
const $ = (id) => document.getElementById(id);
const { cases, rubrics, flagged, clip } = JSON.parse($("case-data").textContent);
const ofUnit = (unit) => rubrics.filter((rubric) => rubric.unit === unit);
const present = rubrics.filter((one) => cases.some((c) => c.now.verdicts[one.name] || one.name in c.values || one.name in c.was));

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(3).filter(Boolean));
  return node;
}

const prose = (className, ...text) => Object.assign(make("p", className, text), { dir: "auto" });
const marks = (...parts) =>
  make("div", "marks", parts.flat(3).map((part) => (part && typeof part === "string" ? make("bdi", "", part) : part)));
const flag = (text, className = "") => text && make("span", `flag ${className}`, text);
const levelOf = (rubric, grade) => rubric.levels[grade - 1];
const heat = (level) => `g${1 + Math.round(4 * level.merit)}`;

// Offsets count code points, and a JavaScript string counts UTF-16 units.
function cutAt(text, [start, end]) {
  const points = [...text];
  return [points.slice(0, start), points.slice(start, end), points.slice(end)].map((part) => part.join(""));
}

// With `brief`, a level's long name gives way to a shape, so that nothing rests on colour.
function chip(rubric, verdict, brief) {
  const level = levelOf(rubric, verdict.grade);
  const name = level?.name ?? (verdict.abstained ? "states nothing" : "not scored");
  const shape = level ? { 0: "✕", 1: "✓" }[level.merit] ?? "◐" : verdict.abstained ? "–" : "?";
  const node = make("span", `grade ${level ? heat(level) : "g0"}`, brief && name.length > 2 ? shape : name);
  node.title = `${rubric.title}: ${name}${level ? ` (${level.meaning})` : ""}`;
  return node;
}

function verdictView(rubric, verdict, side) {
  const twin = (side.passages ?? []).findIndex((passage) => passage.id === verdict.twin) + 1;
  const named = (grade) => levelOf(rubric, grade)?.name;
  const about = marks(
    chip(rubric, verdict),
    rubric.title,
    verdict.label && `label ${verdict.label.map(named).join("–")}`,
    verdict.today && `today's judge: ${named(verdict.today)}`,
    (verdict.flags ?? []).map((text) => flag(text)),
    verdict.twin && flag(`duplicate of ${twin ? `#${twin}` : verdict.twin}`),
    verdict.unfound && flag("quote not found"),
  );
  const parts = (verdict.parts ?? []).map(({ part, score }) => prose("why", `${part}: ${score}`));
  return make("div", "verdict", about, verdict.why && prose("why", verdict.why), parts);
}

const verdictsAt = (side, unit, at) =>
  ofUnit(unit).flatMap((rubric) => (side.verdicts[rubric.name]?.[at] ? verdictView(rubric, side.verdicts[rubric.name][at], side) : []));

// The text that holds a sentence's evidence: its name, its key in `texts`, and itself.
function sourceOf(rubric, { passage }, side) {
  if (passage === undefined) {
    return rubric.unit === "gold_sentence" ? ["the answer", "answer", side.answer] : ["the gold answer", "gold", side.gold];
  }
  const at = side.passages.findIndex(({ id }) => id === passage);
  return [at < 0 ? `passage ${passage}` : `passage #${at + 1}`, at, side.passages[at]?.text];
}

function evidenceView(rubric, verdict, side, texts) {
  if (verdict.unfound) {
    const warning = "The judge quoted this, but it is not in the text. Doubt this verdict.";
    return [make("p", "note", warning), prose("quote", verdict.unfound)];
  }
  if (!verdict.evidence) return verdict.grade && make("p", "note", "The judge quoted no evidence.");
  const { span, quote } = verdict.evidence;
  const [name, key, text] = sourceOf(rubric, verdict.evidence, side);
  const isShown = text !== undefined && span[1] <= clip;
  const [ahead, , behind] = (isShown ? cutAt(text, span) : ["", "", ""]).map((part) => [...part]);
  const before = (ahead.length > AROUND ? "…" : "") + ahead.slice(-AROUND).join("");
  const after = behind.slice(0, AROUND).join("") + (behind.length > AROUND ? "…" : "");
  if (isShown && typeof key === "number") {
    const [start, middle, end] = cutAt(text, span);
    texts[key].replaceChildren(start, make("mark", "evidence", middle), end);
  }
  return [make("p", "note", `Evidence, in ${name}:`), prose("quote", before, make("mark", "evidence", quote), after)];
}

// The answer or the gold answer. A tap on a judged sentence shows its verdicts and evidence.
function sentencesView(text, unit, side, texts) {
  if (!text.trim()) return make("p", "note", "(blank)");
  const judged = new Map();
  for (const rubric of ofUnit(unit)) {
    for (const verdict of side.verdicts[rubric.name] ?? []) {
      judged.set(`${verdict.span}`, [...(judged.get(`${verdict.span}`) ?? []), [rubric, verdict]]);
    }
  }
  const points = [...text];
  const node = prose("text");
  const panel = Object.assign(make("div", "panel"), { hidden: true, ariaLive: "polite" });
  let done = 0;
  for (const own of [...judged.values()].sort((a, b) => a[0][1].span[0] - b[0][1].span[0])) {
    const [start, end] = own[0][1].span.map((at) => Math.max(done, Math.min(at, clip)));
    if (start === end) continue;
    const levels = own.map(([rubric, { grade }]) => levelOf(rubric, grade)).filter(Boolean);
    const worst = levels.sort((a, b) => a.merit - b.merit)[0];
    const chips = own.map(([rubric, verdict]) => {
      const isFine = verdict.abstained || levelOf(rubric, verdict.grade)?.merit === 1;
      const one = chip(rubric, verdict, isFine);
      if (own.length > 1) one.prepend(`${rubric.title} `);
      return [one, verdict.unfound && flag("quote not found")];
    });
    const sentence = make("span", `sentence ${worst ? heat(worst) : "g0"}`, make("span", "said", points.slice(start, end).join("")), chips);
    sentence.tabIndex = 0;
    sentence.setAttribute("role", "button");
    sentence.setAttribute("aria-expanded", false);
    sentence.addEventListener("click", () => {
      const opens = sentence.getAttribute("aria-expanded") === "false";
      texts.close?.();
      if (opens) {
        sentence.setAttribute("aria-expanded", true);
        panel.replaceChildren(...own.map(([rubric, verdict]) => make("div", "", verdictView(rubric, verdict, side), evidenceView(rubric, verdict, side, texts))));
        panel.hidden = false;
        panel.scrollIntoView({ block: "nearest" });
        texts.close = () => {
          sentence.setAttribute("aria-expanded", false);
          panel.hidden = true;
          texts.forEach((passage, at) => passage.replaceChildren(side.passages[at].text));
        };
      }
      texts.forEach(highlight);
    });
    sentence.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      sentence.click();
    });
    node.append(points.slice(done, start).join(""), sentence);
    done = end;
  }
  node.append(points.slice(done).join(""));
  return [node, panel];
}

function passageView(side, at, texts, movement) {
  const { id, score } = side.passages[at];
  const about = marks(`#${at + 1}`, id, score !== undefined && `score ${+score.toPrecision(4)}`, flag(movement, "movement"));
  return [about, texts[at], verdictsAt(side, "passage", at)];
}

function passageLines(c, sides, texts, line) {
  const lines = c.lines ?? (c.now.passages ?? []).map((_, at) => [null, at]);
  const grades = (side, at) => `${ofUnit("passage").map(({ name }) => side.verdicts[name]?.[at]?.grade)}`;
  return lines.map(([old, at]) => {
    if (!c.before) return line([passageView(c.now, at, texts[0])]);
    const isKept = old !== null && at !== null && c.before.passages[old].text === c.now.passages[at].text;
    const movement = isKept ? old !== at && `moved ${at < old ? "up" : "down"} from #${old + 1}` : "new";
    const cells = [
      old !== null && passageView(c.before, old, texts[0], !isKept && "gone"),
      at !== null && passageView(c.now, at, texts[1], movement),
    ];
    return line(cells, isKept && grades(c.before, old) === grades(c.now, at));
  });
}

function historyView(c) {
  const turns = c.history.map(({ role, content }) => make("div", "turn", make("small", "", role), prose("text", content)));
  const more = c.turns_left_out && make("p", "note", `Earlier messages left out: ${c.turns_left_out}.`);
  return [make("h4", "", "What came before"), make("div", "turns", more, turns)];
}

function detailView(c) {
  const sides = [c.before, c.now].filter(Boolean);
  const names = [c.filters.includes("changed") || c.edited ? "Before" : "Before: the same outputs, as graded then", "Now"];
  const texts = sides.map((side) => (side.passages ?? []).map(({ text }) => prose("text", text)));
  const cell = (content, at) => {
    const node = make("div", "side", content);
    if (c.before) node.dataset.name = at ? "Now" : "Before";
    return node;
  };
  const line = (cells, isSame) => cells.some(Boolean) && make("div", isSame ? "line same" : "line", cells.map(cell));
  const each = (view) => line(sides.map((side, at) => view(side, texts[at])));
  const part = (title, ...lines) => lines.flat().some(Boolean) && [make("h4", "", title), lines];
  const isGoldJudged = ofUnit("gold_sentence").some(({ name }) => sides.some((side) => side.verdicts[name]));
  const hasSentences = isGoldJudged || ofUnit("answer_sentence").some(({ name }) => c.now.verdicts[name]);
  const answerView = (side, own) => {
    const verdicts = verdictsAt(side, "case", 0);
    if (side.answer === undefined) return verdicts.length > 0 && verdicts;
    return [sentencesView(side.answer, "answer_sentence", side, own), verdicts];
  };
  const link = c.address && Object.assign(make("a", "", "Through time, with its requests and replies"), { href: c.address });
  return make(
    "div",
    "detail",
    marks(c.time, c.trace && `trace ${c.trace}`, c.conversation && `conversation ${c.conversation}`, tagMarks(c).slice(4), link),
    c.history && historyView(c),
    c.before && make("div", "line names", names.map((name) => make("h3", "", name))),
    each((side) => side.missing && prose("text", `Missing outputs: ${side.missing}`)),
    part(hasSentences ? "Answer (tap a sentence for its evidence)" : "Answer", each(answerView)),
    part(
      "Gold answer",
      isGoldJudged || c.edited
        ? each((side, own) => side.gold !== undefined && sentencesView(side.gold, "gold_sentence", side, own))
        : c.now.gold && prose("text", c.now.gold),
    ),
    part(
      "Passages",
      passageLines(c, sides, texts, line),
      each((side) => side.passages?.length === 0 && "Nothing was retrieved."),
      each((side) => side.more && `Passages left out: ${side.more}.`),
    ),
  );
}

const tagMarks = (c) =>
  Object.entries(c.tags ?? {})
    .filter(([name]) => !(name === "trace_id" && c.trace) && !(name === "conversation_id" && c.conversation))
    .map(([name, value]) => `${name}: ${value}`);

function gradesView(c, rubric) {
  const verdicts = c.now.verdicts[rubric.name] ?? [];
  const hidden = verdicts.length + (rubric.unit === "passage" ? c.now.more ?? 0 : 0) - STRIP;
  const number = (value) => (value === undefined ? "none" : `${+value.toFixed(2)}`);
  const moved = rubric.name in c.was && `${number(c.was[rubric.name])} → ${number(c.values[rubric.name])}`;
  return make(
    "span",
    `of-${rubric.unit}`,
    make("small", "title", rubric.title),
    verdicts.slice(0, STRIP).map((verdict) => chip(rubric, verdict, rubric.unit !== "case")),
    hidden > 0 && make("small", "", `+${hidden}`),
    (moved || !verdicts.length) && make("small", "moved", moved || "none"),
  );
}

function caseView(c) {
  const about = marks(
    c.id,
    c.old_id && `was ${c.old_id}`,
    c.turn && `turn ${c.turn}`,
    tagMarks(c).slice(0, 4).map((text) => [...text].slice(0, 60).join("")),
    c.holdout && "holdout",
    c.filters.includes("added") && "new case",
    c.edited && "new gold answer",
    c.filters.map((key) => flag(key === "failed" && c.now.missing ? "Missing outputs" : flagged[key])),
  );
  const asked = make("div", "asked", prose("query", c.query), about, excerptView(c));
  const graded = make("span", "graded", present.map((rubric) => gradesView(c, rubric)));
  const node = make("details", "case", make("summary", "", highlight(asked), graded));
  node.dataset.id = c.id;
  node.fill = () => node.childElementCount > 1 || node.append(highlight(detailView(c)));
  node.addEventListener("toggle", node.fill);
  return node;
}
