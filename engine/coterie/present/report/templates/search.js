// Finds people by id or name.
const MOST_CARDS = 6;
// Letters that Unicode does not take apart into a plain one and an accent.
const PLAIN = { ø: "o", æ: "ae", œ: "oe", ß: "ss", ł: "l", đ: "d", ð: "d", þ: "th", ħ: "h", ı: "i", ς: "σ" };
const box = document.getElementById("search");
const found = document.getElementById("found");
let unpacked;

function plain(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{P}\s]/gu, "");
  return bare.replace(/[^\0-\x7f]/g, (letter) => PLAIN[letter] ?? letter);
}

async function unpack() {
  const binary = atob(document.getElementById("directory").textContent);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const people = await new Response(stream).json();
  people.keys = people.id.map((id, at) => [plain(id), plain(people.name[at] ?? id)]);
  return people;
}

// The very id comes first, then whole matches, then beginnings, then the words in any order.
function matches(people, typed) {
  const whole = plain(typed);
  const words = typed.split(/\s+/).map(plain);
  const ranks = [[], [], [], []];
  people.keys.forEach((keys, at) => {
    if (people.id[at] === typed) ranks[0].push(at);
    else if (!whole) return;
    else if (keys.includes(whole)) ranks[1].push(at);
    else if (keys.some((key) => key.startsWith(whole))) ranks[2].push(at);
    else if (keys.some((key) => words.every((word) => key.includes(word)))) ranks[3].push(at);
  });
  return ranks.flat();
}

async function search() {
  const people = await (unpacked ??= unpack());
  const typed = box.value.trim();
  const hits = typed ? matches(people, typed) : [];
  found.replaceChildren(...hits.slice(0, MOST_CARDS).map((at, rank) => card(people, at, rank === 0)));
  const more = hits.length - MOST_CARDS;
  if (more > 0) found.append(element("p", "", `And ${more.toLocaleString("en")} more. Keep typing.`));
  if (!hits.length) found.append(element("p", "", "Nobody has such an id or name."));
  found.hidden = !typed;
  found.scrollTop = 0;
  for (const mark of document.querySelectorAll("main [data-person]")) {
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
