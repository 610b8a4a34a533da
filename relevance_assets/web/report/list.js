// The one-file report's list of cases, which it filters and sorts itself. Back returns to the same
// place in it.

const PAGE = 20;
const FIELDS = ["search", "tag", "sort"];
const cases = [...$("rows").content.children].map((node) => ({ node, ...JSON.parse(node.dataset.case) }));
const buttons = [...document.querySelectorAll("#filters button")];
const whole = (number) => number.toLocaleString("en");
const textsOf = (node) => [...node.querySelectorAll(USERS_TEXT)].map((one) => one.textContent);
const holdsAll = (c, words) => words.every((word) => (c.folded ??= fold(textsOf(c.node).join("\n"))).includes(word));
let show = "all";
let found = cases;

function update(number = PAGE) {
  const words = searchWords();
  const [tag, value] = JSON.parse($("tag").value || "[]");
  const matching = cases.filter((c) => (tag === undefined || c.tags[tag] === value) && holdsAll(c, words));
  const having = (key) => matching.filter((c) => c.filters.includes(key));
  for (const button of buttons) {
    button.setAttribute("aria-pressed", button.value === show);
    button.lastChild.textContent = whole(having(button.value).length);
    button.hidden = button.value.startsWith("fix:") && button.value !== show;
  }
  const by = (key, a, b) => (a.orders[key] ?? 2) - (b.orders[key] ?? 2);
  found = having(show).sort((a, b) => by($("sort").value, a, b) || by("worst", a, b) || by("dataset", a, b));
  $("count").textContent = `${whole(found.length)} of ${whole(cases.length)} cases`;
  $("list").replaceChildren();
  showMore(number);
}

function showMore(number) {
  const shown = $("list").childElementCount;
  const added = found.slice(shown, shown + number).map(({ node }) => highlight(withExcerpt(document.importNode(node, true))));
  $("list").append(...added);
  $("more").hidden = shown + number >= found.length;
  return added;
}

// For a word that the case's row does not show, a line of the text that holds it.
function withExcerpt(node) {
  const asked = node.querySelector(".asked");
  const word = searchWords().find((one) => !fold(textsOf(asked).join("\n")).includes(one));
  const text = word && textsOf(node).find((one) => fold(one).includes(word));
  const [start, end] = (text && matches(text, [word])[0]) || [];
  if (start === undefined) return node;
  const [ahead, behind] = [[...text.slice(0, start)], [...text.slice(end)]];
  const before = (ahead.length > 40 ? "…" : "") + ahead.slice(-40).join("");
  const textContent = before + text.slice(start, end) + behind.slice(0, 80).join("") + (behind.length > 80 ? "…" : "");
  asked.append(Object.assign(document.createElement("p"), { className: "why", dir: "auto", textContent }));
  return node;
}

function remember() {
  const state = {
    show,
    fields: FIELDS.map((id) => $(id).value),
    shown: $("list").childElementCount,
    open: [...document.querySelectorAll(".case[open]")].map((node) => node.dataset.id),
    top: scrollY,
  };
  history.replaceState(state, "");
}

function restore(state) {
  show = state.show;
  state.fields.forEach((value, at) => ($(FIELDS[at]).value = value));
  update(Math.max(state.shown, PAGE));
  for (const node of $("list").children) node.open = state.open.includes(node.dataset.id);
  scrollTo(0, state.top);
}

// A new entry in the browser's history, so that Back undoes the choice.
function choose(change) {
  remember();
  history.pushState(null, "", "#cases");
  change();
  update();
  remember();
}

function follow(event) {
  event.preventDefault();
  const asked = new URLSearchParams(event.currentTarget.hash.split("?")[1]);
  choose(() => {
    $("tag").value = asked.get("tag") ?? "";
    $("search").value = "";
    show = asked.get("show") ?? "all";
  });
  const place = found.findIndex(({ node }) => node.dataset.id === asked.get("case"));
  if (place >= PAGE) showMore(place + 1 - PAGE);
  const opened = $("list").children[place];
  if (opened) opened.open = true;
  (opened ?? $("cases")).scrollIntoView();
}

$("choose").addEventListener("submit", (event) => event.preventDefault());
for (const button of buttons) button.addEventListener("click", () => choose(() => (show = button.value)));
for (const id of FIELDS) $(id).addEventListener("input", () => update());
for (const link of document.querySelectorAll("a[href^='#cases?']")) link.addEventListener("click", follow);
// The focus would otherwise stay on the button, below all that was added.
$("more").addEventListener("click", () => showMore(5 * PAGE)[0].firstChild.focus({ preventScroll: true }));

let pending;
for (const type of ["scroll", "toggle", "input", "click"]) {
  addEventListener(type, () => (clearTimeout(pending), (pending = setTimeout(remember, 400))), true);
}
addEventListener("click", (event) => event.target.closest("a") && remember(), true);
addEventListener("beforeunload", remember);
addEventListener("popstate", ({ state }) => (clearTimeout(pending), state && restore(state)));
if (history.state) restore(history.state);
else update();
