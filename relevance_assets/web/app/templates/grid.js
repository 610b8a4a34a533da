// The grid and the panel. Every choice is a link or a form, so this adds only keys and marks.

const panel = $("case");
const isField = (node) => node.matches("input, select, textarea");

for (const part of document.querySelectorAll(".grid, #case")) highlight(part);
document.querySelector(".grid [aria-current]")?.scrollIntoView({ block: "center" });
const filter = document.querySelector("#filters [aria-current]");
if (filter) $("filters").scrollLeft = filter.offsetLeft - 80;
if (panel?.matches("aside")) panel.focus({ preventScroll: true });

function showSentence(key) {
  const sentence = [...panel.querySelectorAll(".sentence")].find((node) => node.dataset.key === key);
  if (!sentence) return;
  sentence.open = true;
  chooseSentence(sentence.closest(".detail"), key);
  sentence.scrollIntoView({ block: "center" });
  sentence.firstChild.focus({ preventScroll: true });
}

for (const noted of document.querySelectorAll(".sentence:has(.remark)")) noted.open = true;
if (panel) showSentence(new URLSearchParams(location.search).get("evidence"));

addEventListener("sentence", ({ detail: key }) => {
  const address = new URL(location);
  if (key) address.searchParams.set("evidence", key);
  else address.searchParams.delete("evidence");
  history.replaceState(history.state, "", address);
});

addEventListener("click", (event) => {
  const key = event.target.dataset.sentence;
  if (key) event.preventDefault(), showSentence(key);
  else if (!event.target.closest("a") && getSelection().isCollapsed) event.target.closest(".grid tbody tr")?.querySelector("a").click();
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || isField(event.target)) return;
  const ids = { j: panel ? "next" : "row-1", k: "previous", escape: "close" };
  $(ids[event.key.toLowerCase()])?.click();
});

// Arrow keys change a closed menu at each step. So keys apply it with Enter, and a pointer at once.
for (const menu of document.querySelectorAll("#choose select")) {
  let byPointer = false;
  menu.addEventListener("pointerdown", () => (byPointer = true));
  menu.addEventListener("keydown", () => (byPointer = false));
  menu.addEventListener("keydown", ({ key }) => key === "Enter" && menu.form.requestSubmit());
  menu.addEventListener("change", () => byPointer && menu.form.requestSubmit());
}
