// Why a patch counts: the gate's judgement, each run behind it, and the experiment with other inputs.

import { get } from "./api.js";
import { fill, fold, h } from "./dom.js";
import { withCode } from "./words.js";

const MAX_EVENTS = 1000;
const EFFECTS = {
  none: "The patch changes nothing",
  changed: "The patch changes the outcome",
  same_answer: "It gives the test's answer all the same",
  invalid: "These inputs tell nothing",
};

export function proof(bug, { why, attempt }) {
  const list = h("ol.stack.tight.proof");
  const runs = fold("The runs and experiments on this patch", list);
  runs.ontoggle = async () => {
    if (!runs.open) return;
    const { entries } = await get("log", { bug, after: attempt, q: "check_", limit: MAX_EVENTS });
    const requests = entries.filter(({ event }) => event.attempt === attempt);
    const asked = new Map(requests.map(({ seq, text }) => [seq, text]));
    const results = entries.filter(({ event }) => event.type === "check_finished" && asked.has(event.job));
    fill(list, results.length ? results.map((result) => run(asked.get(result.event.job), result)) : h("li", "None."));
  };
  return [why && h("p.prose", withCode(why)), runs];
}

function run(purpose, { seq, text, event: { experiment } }) {
  return h(
    "li",
    h("a.seq", { href: `#audit/${seq}` }, `#${seq}`),
    ` ${purpose}: `,
    h("b", text),
    experiment && [h("p", experiment.why), probes(experiment.probes)],
  );
}

function probes(rows) {
  const row = ({ inputs, base, candidate, effect }) => {
    const replaced = Object.entries(inputs).map(([old, other]) => `${other} for ${old}`);
    return h(
      "tr",
      [replaced.join(", "), base, candidate, EFFECTS[effect]].map((cell) => h("td", cell)),
    );
  };
  const headings = ["Inputs", "Without the patch", "With it", "So"].map((title) => h("th", title));
  return rows.length > 0 && h("table", h("thead", h("tr", headings)), h("tbody", rows.map(row)));
}
