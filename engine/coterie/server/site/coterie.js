// Runs before Neo4j Browser does, and puts Coterie's style, favourites and opening query where
// Browser keeps its own. The user's favourites and settings stay, and so do their edits to ours.
(() => {
  const read = (key, otherwise) => JSON.parse(localStorage.getItem(`neo4j.${key}`)) ?? otherwise;
  const write = (key, value) => localStorage.setItem(`neo4j.${key}`, JSON.stringify(value));

  // Browser Sync cannot be reached from this page, and its red icon looks like a fault.
  const hidden = "<style>[data-testid=navigationSync] { display: none }</style>";
  document.head.insertAdjacentHTML("beforeend", hidden);

  new MutationObserver((_, observer) => {
    const field = document.querySelector("input[data-testid=password]");
    if (!field) return;
    field.placeholder = "In a terminal, run: coterie db password";
    observer.disconnect();
  }).observe(document.body, { childList: true, subtree: true });

  // Browser reads its storage as it loads, so this cannot wait for a promise.
  const request = new XMLHttpRequest();
  request.open("GET", `coterie.json?${Date.now()}`, false);
  request.send();
  const { style, opening, folder, favourites } = JSON.parse(request.responseText);

  // Only a new style sheet is applied, so that colours picked in Browser last.
  if (JSON.stringify(read("coterieStyle")) !== JSON.stringify(style) || !read("grass")) {
    write("coterieStyle", style);
    write("grass", style);
  }
  if (!opening) return;
  // Left to itself, Browser adds every relationship among the nodes, such as each game played.
  write("settings", { autoComplete: false, ...read("settings", {}), initCmd: opening });

  // A favourite of ours that is still as it was given is renewed. Those of 0.1.0 had numbers.
  const given = read("coterieGiven", {});
  const isUntouched = (found) =>
    /^coterie-\d+$/.test(found.id) || (found.content === given[found.id]?.content && found.folder === given[found.id]?.folder && !found.name);
  const kept = read("documents", []).filter((found) => !isUntouched(found));
  const home = `coterie:${folder}`;
  const ours = Object.entries(favourites).map(([name, content]) => ({ id: `${home}:${name}`, folder: home, content }));
  const added = ours.filter(({ id }) => !kept.some((found) => found.id === id));
  write("coterieGiven", Object.fromEntries(added.map((each) => [each.id, each])));
  write("documents", [...added, ...kept]);

  const isInUse = ({ id }) => id === home || !/^coterie(:|$)/.test(id) || kept.some((found) => found.folder === id);
  const folders = read("folders", []).filter(isInUse);
  write("folders", folders.some(({ id }) => id === home) ? folders : [{ id: home, name: folder }, ...folders]);
})();
