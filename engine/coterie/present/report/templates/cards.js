// Draws a person's card from the directory. Whatever users wrote is set as text, never as HTML.
"use strict";

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function stretch(className, from, to, colour = "") {
  const made = element("i", className);
  const [left, width] = [Math.min(from, to), Math.abs(to - from)];
  Object.assign(made.style, { left: `${left}%`, width: `${width}%`, background: colour });
  return made;
}

function row(label, marks, text) {
  return element("div", "c-row", element("span", "", ...label), element("div", "c-track", ...marks), element("span", "", text));
}

function estimate(model, bar, at) {
  const label = bar.label[at];
  const marks = [stretch("c-bar", 0, bar.value[at], model.colours[label])];
  if (bar.low) {
    marks.push(stretch("c-whisker", bar.low[at], bar.high[at]));
    marks[1].append(element("i", ""));
  }
  return row([model.labels[label]], marks, bar.text[at]);
}

function link(people, at) {
  const made = element("button", "c-link", people.name[at] ?? people.id[at]);
  made.dataset.person = people.id[at];
  return made;
}

// The rows of a table that are one person's, as objects. Tables are columns, sorted by person.
function rowsOf(table, at) {
  const rows = [];
  for (let place = table.person.indexOf(at); table.person[place] === at; place++) {
    rows.push(Object.fromEntries(Object.entries(table).map(([name, column]) => [name, column[place]])));
  }
  return rows;
}

function reasons(people, table, at) {
  const lists = Map.groupBy(rowsOf(table, at), ({ heading }) => heading);
  return [...lists].flatMap(([heading, rows]) => [
    element("h5", "", heading),
    ...rows.map(({ other, text, length, effect }) => {
      const label = other === null ? [text] : [link(people, other), " ", element("small", "", text)];
      const bar = stretch("c-bar", 50, 50 + length, length < 0 ? "#a9b0bc" : "#3c4657");
      return row(label, [bar, stretch("c-zero", 50, 50)], effect);
    }),
  ]);
}

function neighbours(people, details, at) {
  const rows = rowsOf(details.neighbours, at);
  if (!rows.length) return [];
  const total = details.degree[at];
  const count = rows.length < total ? `${rows.length} of ${total.toLocaleString("en")}` : total;
  const items = rows.map(({ other }) => element("li", "", link(people, other), " ", element("small", "", details.verdict[other] ?? "")));
  return [element("h5", "", `${details.linked} (${count})`), element("ul", "c-neighbours", ...items)];
}

function path(model, at) {
  const { game, ...beliefs } = model.details.paths;
  if (!game?.[at]) return [];
  const plot = document.getElementById("path").content.firstElementChild.cloneNode(true);
  const last = game[at].at(-1);
  plot.querySelector(".c-under").textContent = `after game ${last.toLocaleString("en")}`;
  Object.values(beliefs).forEach((belief, label) => {
    const line = plot.querySelectorAll("polyline")[label];
    line.setAttribute("points", game[at].map((played, step) => [(100 * played) / last, 100 - belief[at][step]]).join(" "));
    line.setAttribute("stroke", model.colours[label]);
  });
  return [element("h5", "", "Belief path"), plot];
}

function card(people, at, inFull) {
  const title = element("h3", "", inFull ? (people.name[at] ?? people.id[at]) : link(people, at));
  if (people.name[at] !== null) title.append(" ", element("small", "", people.id[at]));
  const parts = people.models.flatMap((model) => {
    const details = inFull && model.details;
    return [
      element("h4", "", model.title),
      element("p", "", model.note[at] ?? "Not in this run."),
      ...model.bars.filter((bar) => bar.value[at] !== null).map((bar) => estimate(model, bar, at)),
      ...(details ? [...path(model, at), ...reasons(people, details.reasons, at), ...neighbours(people, details, at)] : []),
    ];
  });
  return element("article", "", title, ...parts);
}
