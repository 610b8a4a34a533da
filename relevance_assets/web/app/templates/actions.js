// The panel's forms. What was typed stays in a form until the server has stored it.

const SLOW_MS = 4000;
const unsaved = new Set();

// The review page keeps the name in the same place. A browser may refuse storage.
function rememberedName(name) {
  try {
    if (name) localStorage.setItem("reviewer", JSON.stringify(name));
    return JSON.parse(localStorage.getItem("reviewer"));
  } catch {
    return null;
  }
}

async function save(form) {
  const [button, output] = ["button", "output"].map((tag) => form.querySelector(tag));
  const say = (textContent, className = "") => Object.assign(output, { textContent, className });
  const slow = setTimeout(() => say("Not saved yet: the server is slow to answer, as it is during a run.", "bad"), SLOW_MS);
  button.disabled = true;
  unsaved.add(form);
  say("Saving…");
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const response = await fetch(form.action, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const { message, error } = await response.json();
    if (!response.ok) return say(`Not saved. ${error}`, "bad");
    unsaved.delete(form);
    rememberedName(form.querySelector("label [name=reviewer]")?.value.trim());
    if (message || unsaved.size) return say(message ?? "Saved.", "good");
    history.replaceState({ saved: form.closest("[data-text]").dataset.text }, "");
    location.reload();
  } catch {
    say("Not saved: the server did not answer. Try again.", "bad");
  } finally {
    clearTimeout(slow);
    button.disabled = false;
  }
}

for (const form of document.querySelectorAll("#case form")) {
  const name = form.querySelector("label [name=reviewer]");
  if (name) name.value = rememberedName() || name.value;
  form.addEventListener("input", () => unsaved.add(form));
  form.addEventListener("submit", (event) => (event.preventDefault(), save(form)));
}
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

// After saving, the page comes back at that verdict.
const saved = [...document.querySelectorAll("[data-text]")].findLast((node) => node.dataset.text === history.state?.saved);
if (saved) {
  history.replaceState(null, "");
  saved.closest(".sentence")?.setAttribute("open", ""); // it may have no remark left
  saved.scrollIntoView({ block: "center" });
  saved.querySelector("summary").focus({ preventScroll: true });
}
