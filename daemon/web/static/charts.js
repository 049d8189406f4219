// Small pictures: phases, runs, flaky tests and the budget.

import { h } from "./dom.js";
import { count, dateAndTime, longName } from "./words.js";

const PHASE_TONES = { completed: "good", active: "work", blocked: "ask", pending: "quiet" };

export function phaseStrip(phases) {
  const current = phases.find(({ state }) => state !== "completed") ?? phases.at(-1);
  const step = ({ id, title, state }) =>
    h(
      id === current.id ? "li.current" : "li",
      { "data-tone": PHASE_TONES[state], title: `${title || id}: ${state}` },
      h("b", title || id),
      h("span", title ? `${id} · ${state}` : state),
    );
  return h("ol.phases", { "aria-label": "Phases" }, phases.map(step));
}

/** Red runs stand taller, by their failures, so that colour is not the only sign. */
export function runChart(runs) {
  if (!runs.length) return h("p.dim", "No run yet. Each report and check will be a bar here.");
  const most = Math.max(1, ...runs.map((run) => run.failed));
  const bar = ({ seq, at, red, failed, text }) =>
    h("a", {
      href: `#audit/${seq}`,
      title: `${dateAndTime(at)}\n${text}`,
      tabindex: -1,
      "aria-label": text,
      "data-tone": red ? "bad" : "good",
      style: { height: `${red ? 55 + (45 * failed) / most : 30}%` },
    });
  const red = runs.filter((run) => run.red).length;
  return [h("div.runs", runs.map(bar)), h("p.dim", `${runs.length - red} green and ${red} red, newest on the right`)];
}

export function flakyTests(tests) {
  if (!tests.length) return h("p.dim", "No test has failed and passed by turns.");
  const dot = (outcome) => h("i", { "data-tone": outcome === "F" ? "bad" : "good" });
  const row = ({ test, outcomes, flips }) =>
    h("li", longName(test), h("div.outcomes", [...outcomes].map(dot), h("span.end", count(flips, "flip"))));
  return h("ul.stack.tight", tests.map(row));
}

export function budget({ calls, calls_per_hour, cost, cost_per_day }) {
  return h(
    "div.stack.tight",
    gauge("Agent calls this hour", `${calls} of ${calls_per_hour}`, calls / calls_per_hour),
    gauge("Cost today", `$${cost.toFixed(2)} of $${cost_per_day.toFixed(2)}`, cost / cost_per_day),
  );
}

function gauge(label, figure, share) {
  const filled = h("i", { "data-tone": share < 1 ? "work" : "ask", style: { width: `${Math.min(share, 1) * 100}%` } });
  return h("div", h("div.meta", label, h("b.end", figure)), h("div.gauge", filled));
}
