// Settling a bug: its question, the patch at stake, and a button for each command.

import { command } from "./api.js";
import { diff, gist } from "./code.js";
import { fill, h } from "./dom.js";
import { CATEGORIES } from "./words.js";

const BUTTONS = {
  accept: ["Accept patch", "It lands once it has passed the check"],
  fix: ["Fix", "Call the agent, with its rounds renewed"],
  revert: ["Revert", "Take back the hunks that broke it. No agent is called"],
  intended: ["Intended", "The change was meant. The agent updates the tests, for you to review"],
  undo: ["Undo", "Take back the patch. Later edits survive"],
  dismiss: ["Dismiss", "Close it without a fix"],
  cancel: ["Stop the agent", "Your tree is left as it is"],
  correct: ["Correct…", "Overrule the verdict"],
};
const RERUN = ["Rerun", "Run the check again. No agent is called for a flake"];

/** `actions` are in order of likelihood. The question's own options are offered whenever it has any. */
export function decision(bug, actions) {
  const refusal = h("p.refusal", { role: "alert" });
  const correction = correctionForm(bug, (fields) => give("correct", fields));
  let busy = false;

  async function give(action, fields = {}) {
    if (busy) return;
    busy = element.ariaBusy = true;
    try {
      await command({ action, bug: bug.id, asked: bug.asked, ...fields });
      fill(refusal);
      correction.hidden = true;
    } catch (error) {
      fill(refusal, error.message);
    }
    busy = element.ariaBusy = false;
  }

  function button(action) {
    const [label, title] = action === "fix" && bug.category === "infra_flake" ? RERUN : BUTTONS[action];
    const press = () => (action === "correct" ? (correction.hidden = !correction.hidden) : give(action));
    // Nothing urges a person to accept a patch, or to pass over a question's own options.
    const likeliest = action === bug.choices[0] && action !== "accept" && !bug.options.length;
    return h(likeliest ? "button.primary" : "button", { title, onclick: once(press) }, label);
  }

  const option = (text) =>
    h("button.option", { onclick: once(() => give("answer", { text })) }, h("b", text[0]), h("span", text.slice(3)));

  const element = h(
    "div.decision",
    bug.prompt && h("p.question", gist(bug.prompt, bug.findings)),
    bug.patch && diff(bug.patch, bug.findings),
    bug.patch_is_cut && h("p.refusal", "This is only the start of the patch. Read its rounds before you accept it."),
    bug.options.length > 0 && h("div.options", bug.options.map(option)),
    h(
      "div.actions",
      bug.choices.includes("answer") && answerForm((text) => give("answer", { text })),
      [...new Set(actions)].filter((action) => action in BUTTONS).map(button),
    ),
    correction,
    refusal,
  );
  return element;
}

/** The second click of a double click would land on whichever card has moved up. */
const once = (act) => (event) => void (event.detail < 2 && act());

function form(submit, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit }, fields);
}

const textField = (name, label, more) =>
  h("input", { name, placeholder: label, "aria-label": label, autocomplete: "off", ...more });

function answerForm(answer) {
  return form(
    ({ text }) => answer(text),
    textField("text", "In your own words", { required: "" }),
    h("button", "Answer"),
  );
}

function correctionForm(bug, correct) {
  const options = Object.entries(CATEGORIES).map(([value, label]) =>
    h("option", { value, selected: value === bug.category ? "" : null }, label),
  );
  const element = form(
    ({ category, units, text }) => correct({ category, text, units: units.split(/[\s,]+/).filter(Boolean) }),
    h("select", { name: "category", "aria-label": "The right category" }, options),
    textField("units", "Units at fault, if any"),
    textField("text", "The real cause"),
    h("button", "Save correction"),
  );
  element.hidden = true;
  return element;
}
