// Finds people by id or name. Whatever users wrote is set as text, never as HTML.
"use strict";

const MOST_CARDS = 6;
const box = document.getElementById("search");
const found = document.getElementById("found");
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let unpacked;

async function unpack() {
  const binary = atob(document.getElementById("directory").textContent);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const people = await new Response(stream).json();
  people.keys = people.id.map((id, at) => [plain(id), plain(people.name[at] ?? id)]);
  return people;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The very id comes first, then whole matches, then beginnings, then the rest.
function matches(people, typed) {
  const wanted = plain(typed);
  const ranks = [[], [], [], []];
  people.keys.forEach((keys, at) => {
    if (people.id[at] === typed) ranks[0].push(at);
    else if (keys.includes(wanted)) ranks[1].push(at);
    else if (keys.some((key) => key.startsWith(wanted))) ranks[2].push(at);
    else if (keys.some((key) => key.includes(wanted))) ranks[3].push(at);
  });
  return ranks.flat();
}

function stretch(className, from, to) {
  const made = element("i", className);
  Object.assign(made.style, { left: `${from / 10}%`, width: `${(to - from) / 10}%` });
  return made;
}

function percent(thousandths) {
  if (thousandths < 5) return "<1%";
  return thousandths >= 995 && thousandths < 1000 ? ">99%" : `${Math.round(thousandths / 10)}%`;
}

function row(model, bar, at) {
  const [label, value] = [bar.label[at], bar.value[at]];
  const filled = stretch("c-bar", 0, value);
  filled.style.background = model.colours[label];
  const track = element("div", "c-track", filled);
  if (bar.low) track.append(stretch("c-whisker", bar.low[at], bar.high[at]));
  const text = model.asPercent ? percent(value) : (value / 1000).toFixed(2);
  const name = element("span", "", model.labels[label]);
  return element("div", "c-row", name, track, element("span", "", text));
}

function card(people, at) {
  const title = element("h3", "", people.name[at] ?? people.id[at]);
  if (people.name[at] !== null) title.append(" ", element("small", "", people.id[at]));
  const parts = people.models.flatMap((model) => [
    element("h4", "", model.title),
    element("p", "", model.note[at] ?? "Not in this run."),
    ...model.bars.filter((bar) => bar.value[at] !== null).map((bar) => row(model, bar, at)),
  ]);
  return element("article", "", title, ...parts);
}

async function search() {
  const people = await (unpacked ??= unpack());
  const typed = box.value.trim();
  const hits = typed ? matches(people, typed) : [];
  found.replaceChildren(...hits.slice(0, MOST_CARDS).map((at) => card(people, at)));
  const more = hits.length - MOST_CARDS;
  if (more > 0) found.append(element("p", "", `And ${more.toLocaleString("en")} more. Keep typing.`));
  if (!hits.length) found.append(element("p", "", "Nobody has such an id or name."));
  found.hidden = !typed;
  for (const mark of document.querySelectorAll("[data-person]")) {
    mark.classList.toggle("c-sought", mark.dataset.person === people.id[hits[0]]);
  }
}

box.addEventListener("input", search);
box.addEventListener("focus", search);
document.addEventListener("click", ({ target }) => {
  const mark = target.closest("[data-person]");
  if (mark) {
    box.value = mark.dataset.person;
    search();
  } else if (!target.closest("#finder")) {
    found.hidden = true;
  }
});
