// The audit: the timeline, and a slider that shows the state at any seq. `log` is the daemon, or an exported file.

import { phaseStrip } from "./charts.js";
import { coalesced, fill, h, redraw, section } from "./dom.js";
import { timeline } from "./timeline.js";
import { bugLink, count, stateBadge, STATES } from "./words.js";

const PAGE = 50;
const MAX_BUGS = 8;

export function auditView(log, { linkBugs = true } = {}) {
  const history = { seq: 0, openings: [], bugs: [], phases: [], work: [] };
  let latest = 0;
  let chosen = null; // null follows the end of the log
  let reveal = false;
  let page = { entries: [] };
  let rules;

  const current = () => Math.min(chosen ?? latest, latest);
  const go = (seq) => (location.hash = seq < latest ? `#audit/${Math.max(seq, 1)}` : "#audit");
  const slider = h("input", {
    type: "range",
    min: 1,
    "aria-label": "Show the state at this seq",
    oninput: () => choose(slider.valueAsNumber < latest ? slider.valueAsNumber : null),
    onchange: () => location.replace(chosen ? `#audit/${chosen}` : "#audit"),
  });
  const label = h("output");
  const events = h("div");
  const moment = h("aside.panel.moment", section("State", h("p.dim", "Reading the log…")));
  const earlier = h("button", { onclick: () => go(page.after) }, "Earlier events");
  const later = h("button", { onclick: () => go(page.after + PAGE + 1) }, "Later events");
  const element = h(
    "div.stack",
    h("div.slider", label, slider, h("button", { onclick: () => go(latest) }, "Latest")),
    h("div.columns.audit", h("div.stack", earlier, events, later), moment),
  );

  const loadEvents = coalesced(async () => {
    const seq = current();
    const after = Math.floor((seq - 1) / PAGE) * PAGE;
    rules ??= await log.rules();
    if (page.after !== after || after + page.entries.length < Math.min(after + PAGE, latest)) {
      page = { after, entries: await log.entries(after, PAGE) };
      fill(events, timeline(page.entries, rules));
    }
    [earlier.hidden, later.hidden] = [!after, after + PAGE >= latest];
    for (const item of events.querySelectorAll("[data-seq]")) {
      item.classList.toggle("future", item.dataset.seq > seq);
      item.ariaCurrent = Number(item.dataset.seq) === seq;
    }
    if (reveal && seq === current()) {
      reveal = false;
      events.querySelector("[aria-current=true]")?.scrollIntoView({ block: "center" });
    }
  });

  const loadHistory = coalesced(async () => {
    if (history.seq >= latest) return;
    const { seq, ...tables } = await log.history(history.seq);
    for (const [name, rows] of Object.entries(tables)) history[name] = history[name].concat(rows);
    history.seq = seq;
    showMoment();
  });

  function showMoment() {
    if (history.seq >= current()) redraw(moment, stateAt(history, current()), (state) => momentPanel(state, linkBugs));
  }

  function show() {
    if (!latest) return;
    slider.max = latest;
    slider.value = current();
    fill(label, h("b", `#${current()}`), ` of ${latest}`);
    showMoment();
    loadEvents();
  }

  function choose(seq) {
    [chosen, reveal] = [seq, true];
    show();
  }

  function update({ seq }) {
    latest = seq;
    show();
    loadHistory();
  }

  return { element, update, open: (seq) => choose(/^[1-9]\d*$/.test(seq) ? Number(seq) : null) };
}

/** Add up the changes until this seq. Bugs come newest change first. */
function stateAt(history, seq) {
  const last = (rows) => rows.findLast(([at]) => at <= seq);
  const [seen, counts, bugs] = [new Set(), {}, []];
  for (let index = history.bugs.findLastIndex(([at]) => at <= seq); index >= 0; index--) {
    const [, id, state, reason] = history.bugs[index];
    if (seen.has(id)) continue;
    seen.add(id);
    counts[state] = (counts[state] ?? 0) + 1;
    if (bugs.length < MAX_BUGS)
      bugs.push({ id, state, reason, summary: history.openings.find((row) => row[1] === id)[2] });
  }
  const [, jobs, paused] = last(history.work);
  return { seq, phases: last(history.phases)[1], jobs, paused, counts, bugs, total: seen.size };
}

function momentPanel({ seq, phases, jobs, paused, counts, bugs, total }, linkBugs) {
  const tally = STATES.filter((state) => counts[state]).map((state) => `${counts[state].toLocaleString()} ${state}`);
  const row = (bug) =>
    h(
      "li",
      h("div.meta", linkBugs ? bugLink(bug.id) : h("span.id", bug.id), stateBadge(bug)),
      h("p.clipped", bug.summary),
    );
  return [
    section(`State at #${seq}`, phaseStrip(phases), h("p.dim", `${count(jobs, "job")} pending`, paused && ", paused")),
    section(
      count(total, "bug"),
      h("p.dim", tally.join(" · ") || "None had been opened."),
      h("ul.stack.tight", bugs.map(row)),
    ),
  ];
}
