// Settling a bug: its question, the patch at stake, and a button for each command.

import { command, post } from "./api.js";
import { diff, withoutTricks } from "./code.js";
import { fill, fold, h, redraw } from "./dom.js";
import { proof } from "./proof.js";
import { CATEGORIES, withCode } from "./words.js";

const BUTTONS = {
  accept: ["Accept patch", "It lands once it has passed the check"],
  fix: ["Fix", "Call the agent, with its rounds renewed"],
  revert: ["Revert", "Take back the hunks that broke it. No agent is called"],
  intended: ["Intended", "The change was meant. The agent updates the tests, for you to review"],
  commit: ["Commit", "Commit this patch alone. Your other work stays as it is"],
  undo: ["Undo", "Take back the patch. Later edits survive"],
  dismiss: ["Dismiss", "Close it without a fix"],
  cancel: ["Stop the agent", "Your tree is left as it is"],
  correct: ["Correct…", "Overrule the verdict"],
};
const RERUN = ["Rerun", "Run the check again. No agent is called for a flake"];

const TAKES_A_NOTE = ["answer", "fix", "intended"];

/** What is being typed is never drawn again, and is kept for the tab's lifetime until it is sent. */
export function decision(id) {
  const [question, earlier] = [h("div.stack.tight"), h("div.stack.tight")];
  const buttons = h("div.actions");
  const refusal = h("p.refusal", { role: "alert" });
  const draftKey = `draft ${id}`;
  const draft = textField("text", "In your own words", {
    required: "",
    value: sessionStorage.getItem(draftKey),
    oninput: () => sessionStorage.setItem(draftKey, draft.value),
  });
  const answerForm = form(() => give("answer"), draft, h("button", "Answer"));
  const correction = correctionForm((fields) => give("correct", fields));
  const element = h(
    "div.decision",
    { tabindex: -1 },
    question,
    h("div.actions", answerForm, buttons),
    correction,
    earlier,
    refusal,
  );
  let bug;
  let busy = false;

  async function give(action, fields = {}) {
    if (busy) return;
    busy = element.ariaBusy = true;
    const sendsDraft = TAKES_A_NOTE.includes(action) && !("text" in fields);
    const body = { action, bug: id, asked: bug.asked, ...(sendsDraft && { text: draft.value }), ...fields };
    try {
      await (action === "commit" ? post(`bugs/${id}/commit`) : command(body));
      if (sendsDraft) forgetDraft();
      fill(refusal);
      correction.hidden = true;
    } catch (error) {
      fill(refusal, withCode(error.message));
    }
    busy = element.ariaBusy = false;
  }

  function forgetDraft() {
    draft.value = "";
    sessionStorage.removeItem(draftKey);
    if (document.activeElement === draft) element.focus({ preventScroll: true });
    answerForm.hidden = !bug.choices.includes("answer");
  }

  function toggleCorrection() {
    correction.hidden = !correction.hidden;
    if (bug.category) correction.elements.category.value = bug.category;
  }

  function button(action) {
    const [label, title] = action === "fix" && bug.category === "infra_flake" ? RERUN : BUTTONS[action];
    const press = action === "correct" ? toggleCorrection : () => give(action);
    // Nothing urges a person to accept a patch, or to pass over a question's own options.
    const likeliest = action === bug.choices[0] && action !== "accept" && !bug.options.length;
    return h(likeliest ? "button.primary" : "button", { title, onclick: once(press) }, label);
  }

  function options(texts, more = {}) {
    const option = (text) =>
      h(
        "button.option",
        { onclick: once(() => give("answer", { text, ...more })) },
        h("b", text[0]), // an option reads "A) its words"
        h("span", text.slice(3)),
      );
    return texts.length > 0 && h("div.options", texts.map(option));
  }

  function changeAnswer({ text, options: texts }) {
    const send = (fields) => give("answer", { ...fields, instead: true });
    const field = textField("text", "Your new answer", { required: "", value: text });
    return fold(
      "Change your answer",
      h("div.stack.tight", options(texts, { instead: true }), form(send, field, h("button", "Change"))),
    );
  }

  /** `actions` are in order of likelihood. The question's own options are offered whenever it has any. */
  function update(latest, actions) {
    bug = latest;
    redraw(question, [bug.prompt, bug.patch, bug.findings, bug.proof, bug.failed_accept, bug.options], () => [
      bug.failed_accept &&
        h(
          "p.refusal",
          "The patch that you accepted has not landed. ",
          bug.failed_accept !== bug.prompt && bug.failed_accept,
        ),
      bug.prompt && prompt(withoutTricks(bug.prompt, bug.findings), bug.patch),
      bug.patch && diff(bug.patch, bug.findings),
      bug.patch_is_cut &&
        h("p.refusal", withCode(`This is only the start. \`mendloop diff ${id}\` prints the whole patch.`)),
      bug.proof && proof(id, bug.proof),
      options(bug.options),
    ]);
    const applies = (action) => (action === "commit" ? bug.can_commit : action in BUTTONS);
    const offered = [...new Set(["commit", ...actions])].filter(applies);
    redraw(buttons, [offered, bug.category, bug.choices, bug.options], () => offered.map(button));
    redraw(earlier, actions.includes("answer") && bug.last_answer, (answer) => answer && changeAnswer(answer));
    answerForm.hidden = !(bug.choices.includes("answer") || draft.value || isInUse());
  }

  const isInUse = () => !busy && element.contains(document.activeElement) && document.activeElement.matches("input");
  return { element, update, isInUse };
}

/** A question about a patch is one line, and the lines after it are the gate's evidence. */
function prompt(text, patch) {
  const [first, ...evidence] = patch ? text.split("\n") : [text];
  return [h("p.question", withCode(first)), evidence.length > 0 && h("p.prose.dim", withCode(evidence.join("\n")))];
}

/** Ignore the second click of a double click, which would land on whichever card has moved up. */
const once = (act) => (event) => {
  if (event.detail < 2) act();
};

function form(submit, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit }, fields);
}

const textField = (name, label, more) =>
  h("input", { name, placeholder: label, "aria-label": label, autocomplete: "off", ...more });

function correctionForm(correct) {
  const options = Object.entries(CATEGORIES).map(([value, label]) => h("option", { value }, label));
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
