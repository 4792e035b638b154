// One entry in full: its evidence, its chain of corrections, and the commands that act on it.

const dialog = document.getElementById("detail");
const FIELDS = ["reason", "topic", "outcome", "evidence", "files", "causes", "caused_by", "enables", "prevents"];
const ORIGIN = ["sources", "updated", "author", "agent", "branch", "project"];

const successors = new Map();
for (const entry of entries) {
  for (const id of entry.replaces) successors.set(id, [...(successors.get(id) ?? []), entry.id]);
}

function walk(id, step) {
  const found = new Set([id]);
  for (const each of found) for (const next of step(each) ?? []) found.add(next);
  return [...found].slice(1);
}

function corrections(entry) {
  const older = walk(entry.id, (id) => byId.get(id)?.replaces).reverse();
  const chain = [...older, entry.id, ...walk(entry.id, (id) => successors.get(id))];
  const draw = (id) => {
    const shown = byId.has(id) ? card(byId.get(id)) : html("p", { class: "entry quiet" }, `${id} is forgotten, or not on this page`);
    shown.classList.toggle("current", id === entry.id);
    return html("li", {}, shown);
  };
  return chain.length > 1 && [html("h2", {}, "Corrections, oldest first"), paged(chain, draw)];
}

function evidence(entry) {
  const known = entry.grounds.filter(([, id]) => byId.has(id));
  const draw = ([how, id]) => html("li", {}, html("p", { class: "day" }, how), card(byId.get(id)));
  return known.length > 0 && [html("h2", {}, "Evidence"), paged(known, draw)];
}

function command(words) {
  const code = html("code", {}, `memory-skill ${words}`);
  const copy = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      target.textContent = "Selected: copy it";
    }
  };
  return html("p", { class: "command" }, code, html("button", { type: "button", onclick: copy, "aria-live": "polite" }, "Copy"));
}

function commands(entry) {
  if (!["user", "project"].includes(entry.scope)) return null;
  return [
    html("h2", {}, "Act on it"),
    entry.marks.includes("stale") && command(`verify ${entry.id}`),
    entry.scope === "user" && entry.status === "live" && command(`promote ${entry.id}`),
    command(`forget ${entry.id}`),
  ];
}

function showDetail(entry) {
  const fields = [...FIELDS, ...ORIGIN].map((name) => [name.replace("_", " "), [entry[name] ?? []].flat().join(", ")]);
  const filled = [...fields, ...Object.entries(entry.tags)].filter(([, value]) => value);
  const close = html("button", { type: "button", onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(
    html(
      "article",
      {},
      html("header", {}, html("h2", {}, `${noun(entry)} `, html("code", {}, entry.id)), close),
      html("p", { class: "text" }, entry.text),
      metaLine(entry),
      html("dl", {}, filled.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
      evidence(entry),
      corrections(entry),
      commands(entry),
    ),
  );
  if (!dialog.open) dialog.showModal();
  close.focus();
}

dialog.addEventListener("click", (event) => {
  if (event.target === dialog || event.target.closest(".chip")) dialog.close();
});
