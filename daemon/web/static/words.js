// How names, numbers and times are put to a person.

import { h } from "./dom.js";

export const CATEGORIES = {
  impl_bug: "Bug in the code",
  contract_mismatch: "Contracts disagree",
  spec_ambiguous: "Design is unclear",
  infra_flake: "Environment failed",
};

export const STATES = ["waiting", "open", "triaged", "repairing", "verifying", "closed"];

const TONES = { waiting: "ask", open: "bad", triaged: "bad", repairing: "work", verifying: "work", closed: "good" };

export const plain = (name) => name.replaceAll("_", " ");

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const badge = (tone, text) => h("span.badge", { "data-tone": tone }, text);

export function stateBadge({ state, reason }) {
  if (state === "closed") return badge(["dismissed", "same_cause"].includes(reason) ? "quiet" : "good", plain(reason));
  if (reason === "other_branch") return badge("quiet", plain(reason));
  return badge(TONES[state], plain(reason ?? state));
}

/** The cause where a search has found it, else what triage says. */
export const headline = ({ cause, root_cause, summary }) =>
  cause && cause.kind !== "unknown" ? cause.why : (root_cause ?? summary);

/** A test or file name, which wraps at its separators. */
export const longName = (name) =>
  h(
    "p.tests",
    name.split(/(?<=::|\/)/).map((part) => [part, h("wbr")]),
  );

export const firstTest = ({ tests, test_count }) =>
  h("p.tests", tests[0], test_count > 1 && ` and ${count(test_count - 1, "more test")}`);

/** For mendloop's own sentences, which put commands in backticks. */
export const withCode = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const bugLink = (id) => h("a.id", { href: `#bug/${id}` }, id);

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const dateAndTime = (at) => DATE.format(new Date(at));

export const clock = (at) => h("time", { title: dateAndTime(at) }, CLOCK.format(new Date(at)));
