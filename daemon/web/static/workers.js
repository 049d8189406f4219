// What each worker is doing, and the output of the agent or check that is at work.

import { fill, h, redraw } from "./dom.js";
import { bugLink, clock } from "./words.js";

const MAX_OUTPUT_CHARACTERS = 40_000;

const title = h("h2");
const output = h("pre.output", { tabindex: 0, "aria-label": "Live output" });
let shownJob;

export const workerList = h("div");
export const outputPanel = h("section", { hidden: "" }, title, output);

export function showJobs(jobs) {
  const row = ({ bug, text, worker, since }) =>
    h(
      "li.job",
      { "data-tone": worker ? "work" : "quiet" },
      h("p", bug && [bugLink(bug), " "], text),
      h("p.dim", worker ?? "waits for a worker", " · since ", clock(since)),
    );
  redraw(workerList, jobs, () => (jobs.length ? h("ul.stack.tight", jobs.map(row)) : h("p.dim", "All are idle.")));
  const job = jobs.find(({ type }) => ["repair_requested", "check_requested", "search_requested"].includes(type));
  if (job?.job !== shownJob) clearOutput();
  shownJob = job?.job;
  outputPanel.hidden = !job;
  fill(title, { repair_requested: `The agent, on ${job?.bug}`, search_requested: "The search" }[job?.type] ?? "The check");
}

export function showOutput({ job, text }) {
  if (job !== shownJob) return;
  const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 40;
  fill(output, (output.textContent + text).slice(-MAX_OUTPUT_CHARACTERS));
  if (atEnd) output.scrollTop = output.scrollHeight;
}

export function clearOutput() {
  fill(output);
}
