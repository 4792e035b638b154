// The data, and the pieces that every view is built from. Entry text only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const entries = data.entries.map((entry) => ({ ...data.defaults, ...entry }));
const byId = new Map(entries.map((entry) => [entry.id, entry]));
const NOUNS = {
  experiences: "experience",
  world_knowledge: "fact",
  beliefs: "belief",
  reflections: "reflection",
  entity_summaries: "summary",
};
const PAGE = 40; // rows drawn at a time, so that typing stays instant in a large store

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const noun = (entry) => entry.kind ?? NOUNS[entry.section];

for (const entry of entries) {
  entry.names = [...new Set(entry.entities.map((name) => name.toLowerCase()))];
  entry.words = fold([entry.id, entry.text, entry.topic, entry.author, ...entry.entities, ...entry.files].join(" "));
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const entityLink = (name) => `#${new URLSearchParams({ tab: "entities", entity: name.toLowerCase() })}`;

function paged(items, draw, { first = PAGE, name = "" } = {}) {
  const list = html("ul", { class: name });
  const more = html("button", { class: "more", type: "button", onclick: () => next(PAGE).querySelector("a")?.focus() });
  function next(count) {
    const start = list.children.length;
    list.append(...items.slice(start, start + count).map((item, offset) => draw(item, start + offset)));
    const left = items.length - list.children.length;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = !left;
    return list.children[start];
  }
  next(first);
  return [list, more];
}

function textLink(entry) {
  const open = (event) => {
    event.preventDefault();
    showDetail(entry);
  };
  const subject = entry.section === "entity_summaries" && entry.entities[0];
  const link = { class: "text", href: `#entry=${entry.id}`, onclick: open };
  return html("a", link, subject && html("strong", {}, `${subject}: `), entry.text);
}

function metaLine(entry) {
  const percent = `${Math.round(entry.confidence * 100)}%`;
  const bar = html("span", { class: "bar" }, html("span", { style: { width: percent } }));
  const marks = entry.marks.map((mark) => (mark === "other-project" ? `from ${entry.project}` : mark));
  const badges = [...marks, entry.status !== "live" && entry.status].filter(Boolean);
  const plain = [entry.date, `${entry.scope} ${noun(entry)}`, entry.context, entry.pinned && "pinned"];
  return html(
    "p",
    { class: "meta" },
    entry.confidence !== null && html("span", { class: "confidence", title: "Confidence" }, bar, percent),
    entry.outcome === "failure" && html("span", { class: "badge failure" }, "✕ failed"),
    badges.map((badge) => html("span", { class: "badge" }, badge)),
    plain.filter(Boolean).map((text) => html("span", {}, text)),
    entry.entities.map((name) => html("a", { class: "chip", href: entityLink(name) }, name)),
  );
}

function card(entry, ...extra) {
  const classes = ["entry", entry.outcome === "failure" && "failure", entry.status !== "live" && "dead"];
  return html("div", { class: classes.filter(Boolean).join(" ") }, textLink(entry), metaLine(entry), extra);
}

const row = (entry) => html("li", {}, card(entry));
