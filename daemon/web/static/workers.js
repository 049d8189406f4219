// What each worker is doing, and a panel with the output of each agent, check and search.

import { command } from "./api.js";
import { fill, h, keyedList, redraw, undisguised } from "./dom.js";
import { bugLink, clock } from "./words.js";

const MAX_OUTPUT_CHARACTERS = 40_000;
const NEAR_END_PIXELS = 40;
const TITLES = { repair_requested: "The agent", check_requested: "The check", search_requested: "The search" };

const panels = keyedList(h("div.stack.loose"), ({ job }) => job, outputPanel);

export const workerList = h("div");
export const outputPanels = panels.element;

export function showJobs(jobs) {
  const row = ({ bug, text, worker, since }) =>
    h(
      "li.job",
      { "data-tone": worker ? "work" : "quiet" },
      h("p", bug && [bugLink(bug), " "], text),
      h("p.dim", worker ?? "waits for a worker", " · since ", clock(since)),
    );
  redraw(workerList, jobs, () => (jobs.length ? h("ul.stack.tight", jobs.map(row)) : h("p.dim", "All are idle.")));
  panels.update(jobs.filter(({ type }) => type in TITLES));
}

export const showOutput = ({ job, text }) => panels.shown.get(job)?.append(text);

export const clearOutput = () => panels.update([]);

function outputPanel({ type, bug }) {
  const title = bug ? `${TITLES[type]}, on ${bug}` : TITLES[type];
  const output = h("pre.output", {
    tabindex: 0,
    role: "log",
    "aria-live": "off",
    "aria-label": `Live output: ${title}`,
  });
  const refusal = h("p.refusal", { role: "alert" });
  const stop = () => command({ action: "cancel", bug }).catch((error) => fill(refusal, error.message));
  const stopButton = type === "repair_requested" && h("button.plain.end", { onclick: stop }, "Stop the agent");
  let following = true;

  output.onscroll = () => (following = output.scrollHeight - output.scrollTop - output.clientHeight < NEAR_END_PIXELS);
  const follow = () => following && (output.scrollTop = output.scrollHeight);
  new ResizeObserver(follow).observe(output); // it has no size while another view is shown

  /** The text that is there stays the same nodes, so a selection in it lasts. */
  function append(text) {
    output.append(undisguised(text));
    while (output.textContent.length > MAX_OUTPUT_CHARACTERS) output.firstChild.remove();
    follow();
  }

  return { element: h("section", h("div.meta", h("h2", title), stopButton), output, refusal), update: follow, append };
}
