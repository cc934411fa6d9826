{% include "save.js" %}

(() => {
  "use strict";

  const { root, runs } = document.body.dataset;
  const byId = (id) => document.getElementById(id);
  const every = (selector) => [...document.querySelectorAll(selector)];
  const address = (path, query) => `${root}/${path}?${new URLSearchParams(query)}`;

  function complain(reason) {
    Object.assign(byId("failure"), { textContent: reason ?? "", hidden: !reason });
  }

  async function fetched(url, options) {
    const response = await fetch(url, options).catch(() => {
      throw new Error("Coterie does not answer. Is `coterie serve` still running?");
    });
    if (response.ok) return response;
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.detail ?? `That failed, with the status ${response.status}.`);
  }

  async function call(method, path, query, body) {
    const headers = { "Content-Type": "application/json" };
    const options = { method, headers, body: body && JSON.stringify(body) };
    const status = await (await fetched(address(`api/${path}`, query), options)).json();
    for (const notice of every("[data-model]")) {
      if (status.stale.includes(notice.dataset.model)) notice.hidden = false;
    }
    return status;
  }

  // Keys come faster than answers, so each change waits for the one before it.
  let last = Promise.resolve();
  const inTurn = (work) => (last = last.then(() => complain()).then(work).catch((error) => complain(error.message)));

  // The report's marks and names lead to people's pages.
  function makeLinks(within) {
    for (const mark of within.querySelectorAll("[data-person]")) {
      const link = document.createElementNS(mark.parentNode.namespaceURI, "a");
      link.setAttribute("href", address("person", { id: mark.dataset.person }));
      mark.replaceWith(link);
      link.append(mark);
    }
  }

  async function follow(status) {
    const shown = byId("progress");
    for (; status.rerun.running; status = await call("GET", "status")) {
      const { stage, done } = status.rerun;
      shown.hidden = false;
      shown.firstChild.textContent = stage;
      done === null ? shown.lastChild.removeAttribute("value") : (shown.lastChild.value = done);
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
    shown.hidden = true;
    if (status.rerun.error) throw new Error(status.rerun.error);
    if (Object.values(status.runs).sort().join() !== runs.split(" ").sort().join()) location.reload();
  }

  const rerun = (of) => inTurn(async () => follow(await call("POST", "rerun", { of })));

  // The people who can be given a verdict: those in the queue, or the one whose page this is.
  const queue = byId("queue");
  const people = queue ? [...queue.children] : every("#subject");
  const judged = [];
  let current = people[0];

  async function select(row) {
    if (!queue || !row) return;
    current.removeAttribute("aria-current");
    (current = row).setAttribute("aria-current", "true");
    queue.scrollTop = row.offsetTop - queue.clientHeight / 2;
    const card = byId("card");
    card.setAttribute("aria-busy", "true");
    try {
      const html = await (await fetched(address("card", { id: row.dataset.id }))).text();
      if (row !== current) return;
      card.innerHTML = html;
      card.removeAttribute("aria-busy");
      makeLinks(card);
    } catch (error) {
      complain(error.message);
    }
  }

  function note(row, type, sentence) {
    if (queue) row.querySelector("em").textContent = type;
    byId("said").textContent = sentence;
    byId("undo").disabled = !judged.length;
  }

  function judge(type) {
    const row = current;
    const person = row.dataset.id;
    select(row.nextElementSibling);
    inTurn(async () => {
      await call("POST", "verdicts", {}, { person, type, picked: queue?.dataset.picked });
      judged.push({ row, before: row.querySelector("em")?.textContent });
      note(row, type, `${person} is now ${type}.`);
    });
  }

  const undo = () =>
    inTurn(async () => {
      if (!judged.length) return;
      const { row, before } = judged.at(-1);
      await call("DELETE", "verdicts", { person: row.dataset.id });
      judged.pop();
      note(row, before, `The verdict on ${row.dataset.id} is undone.`);
      select(row);
    });

  const verdicts = every("[data-verdict]");
  const keys = {
    j: () => select(current.nextElementSibling),
    k: () => select(current.previousElementSibling),
    u: undo,
    r: () => rerun("types"),
    ...Object.fromEntries(verdicts.slice(0, 9).map((button, at) => [at + 1, () => button.click()])),
  };

  function onKey(event) {
    const isTyping = event.target.matches("input, select");
    const key = event.key.toLowerCase();
    // A key that is held down must not give verdicts on people whom nobody has looked at.
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !"jk".includes(key))) return;
    if (Object.hasOwn(keys, key)) keys[key]();
  }

  makeLinks(document);
  for (const button of verdicts) button.onclick = () => judge(button.dataset.verdict);
  for (const button of every("[data-rerun]")) button.onclick = () => rerun(button.dataset.rerun);
  for (const form of every("[data-instant]")) form.onchange = () => form.submit();
  byId("undo")?.addEventListener("click", undo);
  if (queue) {
    for (const row of people) row.onclick = () => select(row);
    document.addEventListener("keydown", onKey);
    select(current);
  }
  if (runs) call("GET", "status").then((status) => status.rerun.running && inTurn(() => follow(status)), () => {});
})();
