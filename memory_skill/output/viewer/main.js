// The frame: what needs attention, the filters and the tabs.

const form = document.getElementById("filters");
const panel = document.getElementById("panel");
const tabs = document.getElementById("tabs");
const live = entries.filter((entry) => entry.status === "live");
const NEEDS = ["disputed", "stale", "risk", "todo", "thread"]; // most urgent first
const state = { tab: live.some(TABS.knowledge.takes) ? "knowledge" : "timeline", entity: null };

function drawAttention() {
  const need = (entry) => NEEDS.find((name) => entry.marks.includes(name) || entry.kind === name);
  const needy = live.filter((entry) => need(entry) && !entry.marks.includes("other-project"));
  needy.sort((a, b) => NEEDS.indexOf(need(a)) - NEEDS.indexOf(need(b)));
  const draw = (entry) => html("li", { class: "entry" }, html("span", { class: "badge" }, need(entry)), textLink(entry));
  const section = document.getElementById("attention");
  section.classList.toggle("calm", !needy.length);
  if (!needy.length) section.append("Nothing needs you: no entry is stale, disputed or open.");
  else section.append(html("h2", {}, `Needs you (${needy.length})`), ...paged(needy, draw, { first: 5 }));
}

function filtered() {
  const { query, dead, ...chosen } = Object.fromEntries(new FormData(form));
  const words = fold(query).split(/\s+/).filter(Boolean);
  const fields = Object.entries(chosen).filter(([, value]) => value);
  return (dead ? entries : live).filter(
    (entry) => fields.every(([name, value]) => entry[name] === value) && words.every((word) => entry.words.includes(word)),
  );
}

function draw({ follow = false } = {}) {
  const found = filtered();
  const shares = Object.fromEntries(Object.entries(TABS).map(([name, tab]) => [name, found.filter(tab.takes)]));
  if (follow && found.length && !shares[state.tab].length) state.tab = "all";
  for (const button of tabs.children) {
    const share = shares[button.id];
    button.lastChild.textContent = (button.id === "entities" ? countNames(share) : share).length.toLocaleString("en");
    button.setAttribute("aria-selected", button.id === state.tab);
    button.tabIndex = button.id === state.tab ? 0 : -1;
  }
  const empty = entries.length ? "Nothing here matches." : 'No memories yet. Add one: memory-skill remember "what you learned"';
  const shown = shares[state.tab];
  panel.replaceChildren(shown.length ? TABS[state.tab].draw(shown, state.entity) : html("p", { class: "empty" }, empty));
  panel.setAttribute("aria-labelledby", state.tab);
  document.getElementById("status").textContent = plural(found.length, "match", "matches");
}

function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (Object.hasOwn(TABS, address.get("tab"))) state.tab = address.get("tab");
  state.entity = address.get("entity");
  if (state.entity && !filtered().some((entry) => entry.names.includes(state.entity))) form.reset();
  draw();
  if (state.entity) document.getElementById("chosen")?.focus({ preventScroll: innerWidth > 700 });
  if (byId.has(address.get("entry"))) showDetail(byId.get(address.get("entry")));
}

function chooseTab(name) {
  state.tab = name;
  history.replaceState(null, "", `#tab=${name}`);
  draw();
  document.getElementById(name).focus();
}

for (const [name, { title }] of Object.entries(TABS)) {
  const button = { id: name, type: "button", role: "tab", "aria-controls": "panel", onclick: () => chooseTab(name) };
  tabs.append(html("button", button, title, html("span", { class: "quiet" })));
}
for (const select of form.querySelectorAll("select")) {
  const values = [...new Set(entries.map((entry) => entry[select.name]).filter(Boolean))].sort();
  select.append(new Option(`Any ${select.name}`, ""), ...values.map((value) => new Option(value.replace("_", " "), value)));
}

tabs.addEventListener("keydown", (event) => {
  const names = Object.keys(TABS);
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (step) chooseTab(names.at((names.indexOf(state.tab) + step) % names.length));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target === form.query) return;
  event.preventDefault();
  form.query.focus();
});
document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
form.addEventListener("input", () => draw({ follow: true }));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", followAddress);

const counted = plural(live.length, "live entry", "live entries");
document.getElementById("summary").textContent = [data.project, counted, `as of ${data.today}`].filter(Boolean).join(" · ");
drawAttention();
followAddress();
