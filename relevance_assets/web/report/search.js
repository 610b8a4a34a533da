// Search, by the rules of warehouse/case_search.py, and the marks on what it finds.
"use strict";

const $ = (id) => document.getElementById(id);
const USERS_TEXT = "bdi, [dir=auto]";
const OPTIONAL_MARKS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Common}])\p{M}+/gu;

const fold = (text) =>
  text
    .toLowerCase()
    .replace(/[‘’‛ʼ`´′＇]/g, "'")
    .replace(/[ﬀ-ﬄ]/g, (ligature) => ligature.normalize("NFKC"))
    .normalize("NFD")
    .replace(OPTIONAL_MARKS, "")
    .normalize("NFC")
    .replaceAll("ß", "ss")
    .replaceAll("ς", "σ");
const searchWords = () => fold($("search")?.value ?? "").split(/\s+/).filter(Boolean);

// Where the words stand in the text as it is written, in order and without overlaps.
function matches(text, words) {
  const [starts, ends] = [[], []];
  let [folded, at] = ["", 0];
  for (const [letter] of text.matchAll(/.\p{M}*/gsu)) {
    folded += fold(letter);
    while (starts.length < folded.length) starts.push(at), ends.push(at + letter.length);
    at += letter.length;
  }
  const found = [];
  for (const word of words) {
    for (let from = folded.indexOf(word); from >= 0; from = folded.indexOf(word, from + word.length)) {
      found.push([starts[from], ends[from + word.length - 1]]);
    }
  }
  const merged = [];
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    if (merged.length && start <= merged.at(-1)[1]) merged.at(-1)[1] = Math.max(end, merged.at(-1)[1]);
    else merged.push([start, end]);
  }
  return merged;
}

function highlight(root) {
  const words = searchWords();
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (words.length && walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((one) => one.parentElement.closest(USERS_TEXT))) {
    for (const [start, end] of matches(node.data, words).reverse()) {
      node.splitText(end);
      const hit = node.splitText(start);
      hit.replaceWith(Object.assign(document.createElement("mark"), { className: "found", textContent: hit.data }));
    }
  }
  return root;
}
