// The audit: the timeline, and a slider that shows the state at any seq. `log` is the daemon, or an exported file.

import { address, amendAddress } from "./address.js";
import { phaseStrip } from "./charts.js";
import { coalesced, empty, fill, h, redraw, section } from "./dom.js";
import { timelineItem } from "./timeline.js";
import { bugLink, count, stateBadge, STATES } from "./words.js";

const PAGE = 50;
const MAX_BUGS = 8;
const CONTROLS = "a, summary, pre, .lines";

export function auditView(log, linkTo = bugLink) {
  const history = { seq: 0, openings: [], bugs: [], phases: [], work: [] };
  const filter = { q: "", bug: "" };
  let latest = 0;
  let chosen = null; // null follows the end of the log
  let reveal = false; // the chosen event has yet to be scrolled into view
  let page = {}; // the events that are listed: `shown` of `room`, from those `after` a seq and up to `readTo`
  let rules;

  const current = () => Math.min(chosen ?? latest, latest);
  const path = (seq) => (seq ? `audit/${seq}` : "audit");
  const go = (seq) => (location.hash = address(path(seq < latest ? Math.max(seq, 1) : null), filter));
  const slider = h("input", {
    type: "range",
    min: 1,
    "aria-label": "Show the state at this event",
    oninput: () => choose(slider.valueAsNumber < latest ? slider.valueAsNumber : null),
    onchange: () => amendAddress(path(chosen), filter),
  });
  const search = h("input", {
    type: "search",
    placeholder: "Search events",
    "aria-label": "Search events",
    oninput: refilter,
  });
  const bugChoice = h("select", { "aria-label": "Bug", onchange: refilter }, h("option", { value: "" }, "Any bug"));
  const label = h("output");
  const events = h("ol.timeline", { onkeydown: step });
  const nothing = empty("No event matches", "Try fewer words, or another bug.");
  const moment = h("aside.panel.moment", { tabindex: 0 }, section("State", h("p.dim", "Reading the log…")));
  const earlier = h("button", { onclick: () => go(page.after) }, "Earlier events");
  const later = h("button", { onclick: showLater }, "Later events");
  const element = h(
    "div.stack",
    h("h1.unseen", "Audit"),
    h("div.slider", label, slider, h("button", { onclick: () => go(latest) }, "Latest")),
    h(
      "div.columns.audit",
      h("div.stack", h("div.actions", search, bugChoice), earlier, events, nothing, later),
      moment,
    ),
  );
  nothing.hidden = true;
  events.addEventListener("toggle", stayAtOpenedFold, true);

  const isFiltered = () => Boolean(filter.q || filter.bug);

  /** New events are added below those that are shown, so that nothing closes or moves under the reader. */
  const loadEvents = coalesced(async () => {
    rules ??= await log.rules();
    const seq = current();
    const after = isFiltered() ? 0 : Math.floor((seq - 1) / PAGE) * PAGE;
    const key = JSON.stringify([after, filter]);
    if (page.key !== key) page = { key, after, readTo: after, shown: 0, room: PAGE };
    if (page.readTo < latest && page.shown < page.room) {
      const [end, limit] = [latest, page.room - page.shown];
      const entries = await log.entries({ ...filter, after: page.readTo, limit });
      if (!page.shown) fill(events);
      events.append(...entries.map((entry) => timelineItem(entry, rules, linkTo)));
      page.shown += entries.length;
      page.readTo = Math.max(entries.at(-1)?.seq ?? 0, entries.length < limit ? end : 0);
    }
    earlier.hidden = !after;
    later.hidden = page.readTo >= latest;
    nothing.hidden = page.shown > 0;
    mark(seq);
  });

  /** Tab stops only at the chosen event. The arrow keys lead to the others. */
  function mark(seq) {
    const marked = events.querySelector(`[data-seq="${seq}"]`);
    for (const item of events.children) {
      item.classList.toggle("future", item.dataset.seq > seq);
      item.ariaCurrent = item === marked;
      for (const control of [item, ...item.querySelectorAll(CONTROLS)])
        control.tabIndex = marked && item !== marked ? -1 : 0;
    }
    if (!reveal || seq !== current()) return;
    reveal = false;
    marked?.scrollIntoView({ block: "center" });
    if (chosen && !document.activeElement.matches("input, select, button")) marked?.focus({ preventScroll: true });
  }

  function step(event) {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction || !event.target.dataset.seq) return;
    event.preventDefault();
    const beside = direction < 0 ? event.target.previousElementSibling : event.target.nextElementSibling;
    const seq = isFiltered() ? Number((beside ?? event.target).dataset.seq) : current() + direction;
    choose(Math.min(Math.max(seq, 1), latest));
    amendAddress(path(chosen), filter);
  }

  /** Following the end of the log would turn the page while the fold is being read. */
  function stayAtOpenedFold({ target }) {
    if (!target.open) return;
    chosen = Number(target.closest("li").dataset.seq);
    amendAddress(path(chosen), filter);
    show();
  }

  function showLater() {
    if (!isFiltered()) return go(page.after + PAGE + 1);
    page.room += PAGE;
    loadEvents();
  }

  function refilter() {
    Object.assign(filter, { q: search.value, bug: bugChoice.value });
    amendAddress(path(chosen), filter);
    show();
  }

  const loadHistory = coalesced(async () => {
    if (history.seq >= latest) return;
    const { seq, ...tables } = await log.history(history.seq);
    for (const [name, rows] of Object.entries(tables)) history[name] = history[name].concat(rows);
    history.seq = seq;
    bugChoice.append(
      ...tables.openings.map(([, id, summary]) => h("option", { value: id }, `${id} ${summary}`.slice(0, 60))),
    );
    bugChoice.value = filter.bug;
    showMoment();
  });

  function showMoment() {
    if (history.seq >= current()) redraw(moment, stateAt(history, current()), (state) => momentPanel(state, linkTo));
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
    chosen = seq;
    reveal = true;
    show();
  }

  function update({ seq }) {
    latest = seq;
    loadHistory();
    show();
  }

  function open({ argument, query }) {
    Object.assign(filter, { q: query.q ?? "", bug: query.bug ?? "" });
    search.value = filter.q;
    bugChoice.value = filter.bug;
    choose(/^[1-9]\d*$/.test(argument) ? Number(argument) : null);
  }

  return { element, update, open };
}

/** Add up the changes until this seq. Bugs come newest change first. */
function stateAt(history, seq) {
  const last = (rows) => rows.findLast(([at]) => at <= seq);
  const seen = new Set();
  const counts = {};
  const bugs = [];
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

function momentPanel({ seq, phases, jobs, paused, counts, bugs, total }, linkTo) {
  const tally = STATES.filter((state) => counts[state]).map((state) => `${counts[state].toLocaleString()} ${state}`);
  const row = (bug) => h("li", h("div.meta", linkTo(bug.id), stateBadge(bug)), h("p.clipped", bug.summary));
  return [
    section(`State at #${seq}`, phaseStrip(phases), h("p.dim", `${count(jobs, "job")} pending`, paused && ", paused")),
    section(
      count(total, "bug"),
      h("p.dim", tally.join(" · ") || "None had been opened."),
      h("ul.stack.tight", bugs.map(row)),
    ),
  ];
}
