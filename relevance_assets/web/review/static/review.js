// The review page. It moves on at a keypress, and the outbox saves behind it.

import { NoAccess, Refused, add, flush, post, recover, server, stored, unsent } from "./outbox.js";
import { $, drawHeld, drawItem, drawLast, drawList, drawStatus, keysOf, place } from "./view.js";

const RETRY_MS = 2000;
const POLL_MS = 15_000;
const IDLE_MS = 10 * 60_000; // a page left alone this long lets its items go to other people
const UNREAD_MS = 500; // nobody has read an item this soon after it came up
const MOST_SKIPPED = 2000; // a request has room for these
// A task with a `list` heading lets one choose an item. The others bring one item after another.
const TASKS = {
  label: { empty: "Nothing is waiting for you in this queue" },
  correct: { empty: "You have given no label yet", list: "Choose a label to change it" },
  notes: { empty: "There is no note yet", list: "Choose a note to see its item", readOnly: true },
  settle: { empty: "No disagreement is waiting", settles: true },
  resettle: { empty: "Nothing has been settled yet", list: "Choose an item to settle it anew", settles: true },
};
const MENUS = ["dataset", "evaluation", "rubric", "reason"];

// The address holds the choices, so that a reload keeps them and two tabs can differ.
const address = new URLSearchParams(location.search);
const asked = Object.fromEntries(MENUS.map((key) => [key, address.get(key)]));
asked.task = Object.keys(TASKS).find((task) => task === address.get("task")) ?? "label";
// The name stays with the tab instead, or it would travel in an address that is passed on.
asked.reviewer = address.get("reviewer") ?? history.state?.reviewer ?? stored.get("reviewer") ?? "";
if (address.has("reviewer")) stored.set("reviewer", asked.reviewer);
address.delete("reviewer");
const remember = () => history.replaceState({ reviewer: asked.reviewer }, "", `?${address}`);
remember();

let status = null; // the server's last answer
let items = null; // null while loading
let opened = null; // the item that was chosen from a list
let shown = null;
let skipped = [];
let starts = [0]; // of the pages of a list that were turned
let undoing = false;
let usesPointer = false;
let failure = null;
let outdated = false; // whether labels or choices have changed since `status`
let timer = null;
let choices = 0; // counts changes of `asked`, so that an answer to an earlier one is dropped
let activeAt = Date.now();
let changedAt = -UNREAD_MS; // when the item on the screen changed, or a press came too soon
let undoneAt = -UNREAD_MS;
const given = []; // { item, chosen, entry, reply }; no reply until the label is saved

const task = () => TASKS[asked.task];
const current = () => (task().list ? opened : items?.[0]) ?? null;
const draftKey = (textKey, reviewer = asked.reviewer) => `note:${reviewer.toLowerCase()}:${textKey}`;

// Requests go one at a time, each after all the labels that were given before it.
let turn = Promise.resolve();

function inTurn(job, onFailure = () => {}) {
  turn = turn.then(async () => {
    try {
      await flush(onSaved, onRefused);
      await job();
      failure = null;
    } catch (error) {
      failure = error;
      if (error instanceof NoAccess) [items, opened] = [null, null];
      onFailure(error);
      syncIn(error instanceof Refused || error instanceof NoAccess ? POLL_MS : RETRY_MS);
    }
    draw();
  }).catch(reportError); // a fault in drawing must not stop later labels from being saved
}

function onSaved(entry, reply) {
  outdated = true;
  const one = given.find((each) => each.entry === entry);
  if (one) one.reply = reply;
  const key = draftKey(entry.textKey, entry.body.reviewer);
  if (stored.get(key)?.trim() === entry.body.note) stored.remove(key);
  draw();
}

function onRefused(entry, reason) {
  forget(given.find((each) => each.entry === entry));
  notify(`Not saved: ${entry.summary}. ${reason}`);
}

function notify(message) {
  $("notice").firstChild.append(`${$("notice").hidden ? "" : "\n"}${message}`);
  $("notice").hidden = false;
}

function syncIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = null;
    if (unsent.length || Date.now() - activeAt < IDLE_MS) inTurn(sync);
  }, delay);
}

// The server says what waits, so that an item answered elsewhere leaves this page.
async function sync() {
  const choice = choices;
  const progress = { skipped: skipped.slice(-MOST_SKIPPED), showing: current()?.text_key, start: starts.at(-1) };
  const answer = await post("queue", { ...asked, ...progress });
  if (choice !== choices) return;
  if (status && answer.reviewer !== asked.reviewer) {
    notify(`This browser now uses ${answer.reviewer}'s link, so the next labels will be theirs.`);
    [given.length, items, opened, shown] = [0, null, null, null];
  }
  if (answer.task !== asked.task) [items, opened] = [null, null]; // this link doesn't allow it
  [status, outdated] = [answer, false];
  for (const key of ["project", "reviewer", "dataset", "evaluation", "task"]) asked[key] = status[key];
  const isOurs = ({ body }) => body.project === status.project
    && (!status.invited || body.reviewer.toLowerCase() === status.reviewer.toLowerCase());
  const recovered = recover(isOurs);
  const graded = unsent.filter(({ body }) => body.grade).map((entry) => entry.textKey);
  const done = new Set(task().list ? [] : [...skipped, ...graded]);
  const before = current();
  // Each item takes its rubric along, since Undo may bring it back under another dataset's status.
  items = status.items.filter((item) => !done.has(item.text_key))
    .map((item) => ({ ...item, rubric: status.rubrics[item.shown.rubric] }));
  if (before && !task().list) {
    const others = items.filter((item) => item.text_key !== before.text_key);
    if (others.length < items.length) items = [before, ...others];
    else {
      const undone = before.undone ? "Your grade was taken back. Since you gave it, " : "";
      notify(`${undone}${place(before)} was taken care of elsewhere, so here is the next item.`);
      saveNote(before);
    }
  }
  drawStatus(status, asked);
  if (task().list) drawList(items, asked.task, (item) => { opened = item; draw(); });
  syncIn(recovered || unsent.length ? 0 : POLL_MS);
}

function send(item, grade) {
  const note = $("note").value.trim();
  const level = grade && item.rubric.levels[grade - 1].name;
  const entry = {
    body: { project: asked.project, item: item.item, reviewer: asked.reviewer, task: asked.task, grade, note },
    textKey: item.text_key,
    summary: `${place(item)} (${[level, note && `“${note}”`].filter(Boolean).join(", ")})`,
  };
  add(entry);
  syncIn(0);
  return entry;
}

// A note belongs to its item, and is stored whenever that leaves the screen with no grade.
function saveNote(item) {
  if (item && item === shown && !task().readOnly && $("note").value.trim() !== (item.note ?? "")) send(item, null);
}

function moveOn() {
  if (task().list) opened = null;
  else items.shift();
  syncIn(0);
  draw();
}

// The second half of a double press, click or tap would land on an item that nobody has read.
// It starts the wait anew, so that a run of presses is one press too.
function isTooSoon(event, since, message) {
  if (!undoing && !(event.detail > 1) && event.timeStamp - since >= UNREAD_MS) return false;
  changedAt = performance.now();
  $("flash").textContent = `${undoing ? "Undo is under way" : "Too quick"}, so that press was ignored. ${message}`;
  return true;
}

function label(grade, event) {
  const item = current();
  if (!item || isTooSoon(event, changedAt, `${place(item)} still needs your grade.`)) return;
  const chosen = Object.fromEntries([...MENUS, "task"].map((key) => [key, asked[key]]));
  given.push({ item, chosen, entry: send(item, grade) });
  moveOn();
}

function skip(event) {
  const item = current();
  if (!item || isTooSoon(event, changedAt, `${place(item)} was not skipped.`)) return;
  saveNote(item);
  if (!task().list) skipped.push(item.text_key);
  moveOn();
}

// The item comes back only once the server has taken the label back.
function undo(event) {
  const one = given.at(-1);
  // The key may follow a slip at once. The button may just have moved under the pointer.
  const since = event.type === "click" ? Math.max(changedAt, undoneAt) : undoneAt;
  undoneAt = event.timeStamp;
  if (!one || isTooSoon(event, since, "It took no label back.")) return;
  const { project, item, label_id, reviewer } = one.entry.body;
  let isSent = false;
  undoing = true;
  draw();
  inTurn(async () => {
    if (one.reply) { // or else the label was refused, and there is nothing to take back
      isSent = true;
      await post("undo", { project, item, label_id, reviewer });
      outdated = true;
      if (forget(one)) showUndone(one);
    }
    undoing = false;
    syncIn(0);
  }, (error) => {
    undoing = false;
    if (error instanceof Refused) {
      forget(one); // or it would stand in the way of every earlier label
      notify(`Not undone: ${place(one.item)}. ${error.message}`);
    } else if (isSent) notify(`The server did not confirm the undo of ${place(one.item)}. Press Undo again.`);
    else notify(`Not undone: ${place(one.item)}. Try again later.`);
  });
}

// Returns whether the label was still among those that Undo can take back.
function forget(one) {
  return given.includes(one) && Boolean(given.splice(given.indexOf(one), 1));
}

// Goes back to where the label was given, since its item may belong to no other queue.
function showUndone({ item, chosen, entry }) {
  if (Object.entries(chosen).some(([key, value]) => asked[key] !== value)) choose(chosen);
  else saveNote(current());
  if (task().list) [items, opened] = [null, null];
  else {
    const others = (items ?? []).filter((each) => each.text_key !== item.text_key);
    items = [{ ...item, note: entry.body.note || item.note, undone: true }, ...others];
  }
  draw();
  const level = item.rubric.levels[entry.body.grade - 1].name;
  $("flash").textContent = `Took back your grade ${level} for ${place(item)}.`;
}

function choose(changes) {
  saveNote(current());
  Object.assign(asked, changes);
  for (const [key, value] of Object.entries(changes)) {
    if (value && key !== "reviewer") address.set(key, value);
    else address.delete(key);
  }
  remember();
  [items, opened, skipped, starts] = [null, null, [], [0]];
  outdated = true;
  $("flash").textContent = "";
  if (status) drawStatus(status, asked);
  choices += 1;
  syncIn(0);
  draw();
}

function draw() {
  const item = current();
  $("item").hidden = $("skip").disabled = !item;
  $("form").hidden = !item || Boolean(task().readOnly);
  if (item && item !== shown) {
    drawItem(item, task().settles, label);
    $("note").value = stored.get(draftKey(item.text_key)) ?? item.note ?? "";
  }
  if (item !== shown) {
    changedAt = performance.now();
    $("flash").textContent = "";
  }
  if (!item) $("item").replaceChildren();
  shown = item;
  $("skip").lastChild.textContent = task().list ? "Back" : "Skip";
  $("undo").disabled = !given.length || undoing;
  $("list").hidden = !task().list || Boolean(item) || !items?.length;
  $("list").firstElementChild.textContent = task().list ?? "";
  $("newer").disabled = starts.length < 2;
  $("older").disabled = !items || starts.at(-1) + items.length >= status.counts[asked.task];
  drawDone();
  drawLast(given.at(-1));
  const saving = unsent.length ? ` · ${unsent.length} not saved yet` : "";
  $("progress").textContent = `${given.filter((one) => one.reply).length} saved${saving}`;
  $("updating").hidden = !outdated;
  $("calibration").ariaBusy = String(outdated);
  drawTrouble();
}

function drawTrouble() {
  const isWaiting = server.isSlow && (unsent.length > 0 || undoing || !items?.length);
  const slow = "The server has not answered yet. A run may be writing, or the server may be stuck. This page keeps trying.";
  const trouble = failure?.message ?? (isWaiting ? slow : "");
  const kept = unsent.map((entry) => entry.summary).join("; ");
  const message = trouble && kept ? `${trouble}\nNot saved yet, but kept in this browser: ${kept}.` : trouble;
  $("error").hidden = !message;
  $("error").classList.toggle("waiting", !failure);
  // Left alone when nothing changed, or a screen reader would read it out again.
  if ($("error").textContent !== message) $("error").textContent = message;
}

function drawDone() {
  // Until the server says so, an empty hand means only that more are on their way.
  $("done").hidden = !items || items.length > 0 || status.items.length > 0;
  if ($("done").hidden) return;
  const held = asked.task === "label" ? status.counts.label - skipped.length : 0;
  const [title, more] = $("done").children;
  title.textContent = task().empty;
  more.textContent = held > 0 ? `Other reviewers are at work on the last ${held}.` : "";
  drawHeld(held > 0 ? status.held : {}, release);
  $("again").hidden = !skipped.length;
  $("again").textContent = `Go back to the ${skipped.length} skipped`;
}

function release(person) {
  const { project, reviewer, dataset } = asked;
  inTurn(() => post("release", { project, reviewer, dataset, person }).then(sync));
}

function turnPage(change) {
  change();
  items = null;
  choices += 1;
  syncIn(0);
  draw();
}

// If this fails, the items are only held a few minutes longer.
const leave = (reviewer) => post("leave", { project: asked.project, reviewer }, { keepalive: true }).catch(() => {});

function wake() {
  const wasIdle = Date.now() - activeAt >= IDLE_MS;
  activeAt = Date.now();
  if (wasIdle) syncIn(0);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // or it would press a button again
  usesPointer = false;
  if (event.target.matches("input")) {
    if (["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  const levels = $("form").hidden ? [] : shown.rubric.levels;
  const grade = keysOf(levels).indexOf(event.key) + 1;
  const action = grade ? () => label(grade, event) : { u: undo, s: skip, n: () => $("note").focus() }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(event); // a key held down must not label items unread
});
// A button that kept the focus after a click would be pressed again by Space, meant to scroll.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
// A new item scrolls to the top, so the second half of a double click on a grade may land on a menu.
document.querySelector("header").onmousedown = (event) => {
  if (event.detail > 1 && event.timeStamp - changedAt < UNREAD_MS) event.preventDefault();
};
for (const kind of ["keydown", "pointerdown", "pointermove", "scroll"]) addEventListener(kind, wake);
addEventListener("pointerdown", () => { usesPointer = true; });
addEventListener("focus", () => { wake(); syncIn(0); });
addEventListener("beforeunload", (event) => unsent.length && event.preventDefault());
addEventListener("pagehide", () => {
  if (!status || unsent.length) return;
  saveNote(current());
  // It stays in the outbox too, since no answer will be read.
  for (const { body } of unsent) post("label", body, { keepalive: true }).catch(() => {});
  leave(asked.reviewer);
});
server.onSlow = drawTrouble;

const once = (action) => (event) => event.detail < 2 && action();
$("skip").onclick = skip;
$("undo").onclick = undo;
$("again").onclick = () => choose({});
$("newer").onclick = once(() => turnPage(() => starts.pop()));
$("older").onclick = once(() => turnPage(() => starts.push(starts.at(-1) + items.length)));
$("dismiss").onclick = () => {
  $("notice").firstChild.replaceChildren();
  $("notice").hidden = true;
};
$("note").oninput = () => stored.set(draftKey(shown.text_key), $("note").value);
for (const button of $("tasks").children) button.onclick = () => choose({ task: button.dataset.task });
for (const id of ["dataset", "rubric", "reason"]) {
  $(id).onchange = () => {
    if (usesPointer) $(id).blur(); // so that Space scrolls. Arrow keys need the menu's focus
    const others = id === "dataset" ? { evaluation: null, rubric: null, reason: null } : {};
    choose({ [id]: $(id).value || null, ...others });
  };
}
$("reviewer").onchange = () => {
  const before = asked.reviewer;
  const reviewer = $("reviewer").value.trim() || before;
  inTurn(() => leave(before));
  stored.set("reviewer", reviewer);
  given.length = 0; // Undo is for one's own labels
  choose({ reviewer });
};
syncIn(0);
