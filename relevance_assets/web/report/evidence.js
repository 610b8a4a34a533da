// Opening a judged sentence marks its evidence in the text that holds it.

function chooseSentence(detail, key) {
  for (const node of detail.querySelectorAll(".sentence")) node.classList.toggle("chosen", node.dataset.key === key);
  for (const node of detail.querySelectorAll("[data-for]")) node.classList.toggle("evidence", node.dataset.for.split(" ").includes(key));
  detail.dispatchEvent(new CustomEvent("sentence", { detail: key, bubbles: true }));
}

addEventListener("click", ({ target }) => {
  const sentence = target.closest(".sentence > summary")?.parentElement;
  if (sentence) chooseSentence(sentence.closest(".detail"), sentence.open ? null : sentence.dataset.key);
});
