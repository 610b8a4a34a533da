// Draws the parts of the review page. Users' text reaches it as text nodes alone.

export const $ = (id) => document.getElementById(id);
export const place = ({ shown }) => [shown.case_id, shown.passage_id].filter(Boolean).join(" · ");
const spaced = (name) => name.replaceAll("_", " ");
const SUBJECTS = { answer: "Answer", gold_answer: "Gold answer", passage: "Passage" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function text(tag, className, ...children) {
  return element(tag, { className: `text ${className}`, dir: "auto" }, ...children);
}

const named = (id, made) => Object.assign(made, { id });
const heading = (...children) => element("h2", {}, ...children);

// A level named by a number has that digit as its key, and any other its place on the scale.
export function keysOf(levels) {
  const numbered = levels.some(({ name }) => Number.isFinite(Number(name)));
  const keys = levels.map(({ name }, index) => (numbered ? name : String(index + 1)));
  return keys.map((key) => (/^\d$/.test(key) ? key : null));
}

export function drawItem(item, settling, onGrade) {
  const { shown, rubric } = item;
  const parts = [heading(rubric.title, element("span", { id: "place" }, place(item)))];
  const add = (title, body) => parts.push(heading(title), body);
  if (shown.history.length) {
    const turn = ([role, content]) => text("p", "card", element("b", {}, `${role}: `), content);
    add("Earlier in the conversation", element("div", { id: "history" }, ...shown.history.map(turn)));
  }
  if (shown.query !== null) add("Query", named("query", text("p", "", shown.query)));
  if (shown.gold_answer) add("Gold answer", text("p", "", shown.gold_answer));
  if (shown.subject) {
    const isPart = Boolean(shown.before || shown.after);
    const whole = isPart ? [shown.before, element("mark", {}, shown.text), shown.after] : [shown.text.trim()];
    const card = named("text", text("p", "card", ...whole.filter(Boolean)));
    card.dataset.empty = "The text is blank.";
    add(`${SUBJECTS[shown.subject]}${isPart ? ": grade the marked sentence" : " to grade"}`, card);
  }
  if (shown.answer !== null) add("The system's answer", text("p", "card", shown.answer));
  if (shown.context) {
    const list = element("ol", { id: "context" }, ...shown.context.map((one) => text("li", "card", one)));
    list.dataset.empty = "No passages were retrieved.";
    add("Context", list);
  }
  if (item.opinions.length) {
    const said = item.opinions.map((one) => text("p", "card", opinion(one)));
    parts.splice(1, 0, heading("What people said"), element("div", { id: "opinions" }, ...said));
  }
  if (item.settlement) parts.splice(1, 0, text("p", "warn", `Settled by ${opinion(item.settlement)}`));
  parts.push(element("details", {}, element("summary", {}, "What the judge was asked"), text("p", "", rubric.prompt)));
  const followsAnother = $("item").hasChildNodes();
  $("item").replaceChildren(...parts);
  drawGrades(item, settling, onGrade);
  // On a phone, the menus would take a third of the screen from each item.
  const isNarrow = getComputedStyle($("controls")).position === "fixed";
  scrollTo(0, followsAnother && isNarrow ? document.querySelector("header").offsetHeight : 0);
  document.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

function opinion({ reviewer, label, note }) {
  return `${reviewer || "Someone"}: ${[label, note].filter(Boolean).join(" · ")}`;
}

function drawGrades(item, settling, onGrade) {
  const { rubric } = item;
  const keys = keysOf(rubric.levels);
  $("question").textContent = `${rubric.title}: ${settling ? "settle" : "grade"} this ${rubric.noun}`;
  $("grades").replaceChildren(...rubric.levels.map(({ name, meaning }, index) => {
    const words = element("span", {},
      element("span", { className: name === keys[index] ? "name same-as-key" : "name" }, name),
      element("span", { className: "meaning" }, meaning));
    const button = element("button", { onclick: (event) => onGrade(index + 1, event) }, words);
    if (keys[index]) button.prepend(element("kbd", {}, keys[index]));
    if (name === (settling ? item.settlement?.label : item.own)) button.ariaPressed = "true";
    return button;
  }).reverse());
  const meanings = rubric.levels.map(({ name, meaning }) => text("p", "", `${name}: ${meaning}`));
  $("legend").lastChild.replaceChildren(...meanings.reverse());
}

let listed = null;

export function drawList(items, task, onChoose) {
  // Left alone when nothing changed, or the keyboard would lose its place.
  if (listed === (listed = JSON.stringify([task, items]))) return;
  $("rows").replaceChildren(...items.map((item) => {
    const { shown, settlement } = item;
    const line = (className, words) => element("span", { className, dir: "auto" }, words);
    const grade = { correct: item.own, resettle: settlement?.label }[task] ?? "";
    const said = item.opinions.filter((one) => one.note || task === "resettle").map(opinion);
    if (settlement) said.push(`Settled by ${opinion(settlement)}`);
    if (task === "correct" && item.note) said.push(item.note);
    return element("button", { onclick: () => onChoose(item) },
      line("strong", grade), line("", (shown.text || shown.query || "").slice(0, 300)),
      line("quiet", `${item.rubric.title} · ${place(item)}`), ...said.map((words) => line("text", words)));
  }));
}

export function drawLast(given) {
  const lines = [];
  if (given) {
    const { item, entry, reply } = given;
    const { levels } = item.rubric;
    const own = entry.body.grade;
    const name = (grade) => levels[grade - 1].name;
    if (!reply) lines.push([`You ${name(own)} · saving…`, "strong quiet"]);
    else {
      const apart = Math.abs(reply.grade - own) / (levels.length - 1);
      const tone = !reply.grade ? "" : apart === 0 ? "good" : apart <= 0.25 ? "warn" : "bad";
      const judge = reply.grade ? name(reply.grade) : "gave no grade";
      const expected = reply.expected ? ` · dataset ${reply.expected}` : "";
      lines.push([`You ${name(own)} · judge ${judge}${expected}`, `strong ${tone}`], [reply.rationale ?? "", ""]);
      if (reply.reasons.length) lines.push([`Queued for: ${reply.reasons.map(spaced).join(", ")}`, "quiet"]);
    }
  }
  $("last-place").textContent = given ? place(given.item) : "";
  // Left alone when nothing changed, or a screen reader would read it out again.
  if ($("last").textContent !== lines.map(([words]) => words).join("")) {
    $("last").replaceChildren(...lines.map(([words, style]) => text("p", style, words)));
  }
}

export function drawHeld(held, onRelease) {
  const buttons = Object.entries(held).map(([person, items]) =>
    element("button", { onclick: () => onRelease(person) }, `Free the ${items} in ${person}'s sheets`));
  // Left alone when nothing changed, or a button would lose the focus.
  if ($("held").textContent !== buttons.map((one) => one.textContent).join("")) $("held").replaceChildren(...buttons);
}

export function drawStatus(status, asked) {
  const titles = Object.entries(status.rubrics).map(([name, { title }]) => [title, name]);
  drawMenu("dataset", status.datasets.map((name) => [name, name]), asked.dataset);
  drawMenu("rubric", [["all", ""], ...titles], asked.rubric);
  drawMenu("reason", [["everything", ""], ...status.reasons.map((name) => [spaced(name), name])], asked.reason);
  $("reason").parentNode.hidden = !status.sees_grades || asked.task !== "label";
  $("dataset").parentNode.hidden = status.datasets.length < 2;
  $("pages").hidden = !status.sees_grades;
  for (const link of $("pages").querySelectorAll("[data-page]")) {
    link.href = `/datasets/${encodeURIComponent(asked.dataset)}${link.dataset.page}`;
  }
  $("reviewer").disabled = status.invited;
  if (document.activeElement !== $("reviewer")) $("reviewer").value = asked.reviewer;
  for (const button of $("tasks").children) {
    const count = status.counts[button.dataset.task];
    button.hidden = count === undefined;
    button.lastChild.textContent = count?.toLocaleString("en") ?? "";
    button.ariaPressed = String(button.dataset.task === asked.task);
  }
  $("calibration").replaceChildren(...Object.values(status.rubrics).map((rubric) => {
    const { labels, hard_labels: hard, calibrated } = rubric;
    const apart = hard ? `, and ${hard} outside the audit, kept apart` : "";
    const count = labels < status.min_items ? `${labels} of ${status.min_items}` : labels;
    return element("p", { title: rubric.verdict ?? "" }, `${rubric.title}: `,
      element("span", { className: calibrated ? "good" : "warn" }, calibrated ? "calibrated" : "not calibrated"),
      element("span", { className: "quiet" }, ` · ${count} labels${apart}`));
  }));
}

function drawMenu(id, options, chosen) {
  const menu = $(id);
  // Left alone when nothing changed, or an open menu would close.
  if ([...menu.options].map(({ value }) => value).join() !== options.map(([, value]) => value).join()) {
    menu.replaceChildren(...options.map(([title, value]) => new Option(title, value)));
  }
  menu.value = chosen ?? "";
}
