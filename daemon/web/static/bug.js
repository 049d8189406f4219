// One bug: the verdict, its evidence, and what was tried.

import { get } from "./api.js";
import { citation, diff, gist } from "./code.js";
import { decision } from "./decision.js";
import { coalesced, empty, fill, fold, h, redraw, section } from "./dom.js";
import { timeline } from "./timeline.js";
import { badge, bugLink, CATEGORIES, count, headline, longName, plain, stateBadge } from "./words.js";

const MAX_TESTS = 20;
const OUTCOME_TONES = { accepted: "good", refused: "bad", held: "ask", void: "quiet" };

export function bugView(id) {
  const [head, ask, evidence, rounds, story] = Array.from({ length: 5 }, () => h("div.stack.loose"));
  const facts = h("aside.panel");
  const why = fold("Every fact and decision behind this bug", story);
  const element = h("div.stack.loose", head, h("div.columns", h("div.stack.loose", ask, evidence, rounds, why), facts));

  // The story takes a scan of the whole log, so it is fetched only while it is looked at.
  const loadStory = coalesced(async () => {
    if (!why.open) return;
    const [{ entries }, rules] = await Promise.all([get(`bugs/${id}/why`), get("rules")]);
    redraw(story, entries, () => timeline(entries, rules));
  });
  why.ontoggle = loadStory;

  const update = coalesced(async () => {
    const bug = await get(`bugs/${id}`).catch((error) => {
      if (head.hasChildNodes()) throw error;
      fill(element, empty(`Cannot show ${id}`, error.message));
    });
    if (!bug) return;
    const { assessment, citations, failures, allowed, history, ways_back, cause_runs } = bug;
    redraw(head, bug.case, heading);
    redraw(
      ask,
      [bug.case.asked, bug.state, allowed],
      () =>
        allowed.length > 0 && h(bug.question ? "div.card" : "div", decision(bug.case, [...bug.choices, ...allowed])),
    );
    redraw(evidence, [assessment, citations, failures, cause_runs], () => [
      cause_runs.length > 0 &&
        fold(`The search: ${count(cause_runs.length, "run")}`, h("ol.stack.tight", cause_runs.map(searchRun))),
      assessment?.calls.length > 0 && section("HTTP calls", h("ol.calls", assessment.calls.map(call))),
      citations.length > 0 && section("Evidence", h("div.stack", citations.map(citation))),
      failures.length > 0 && section("As reported", h("div.stack.tight", failures.map(failure))),
    ]);
    redraw(rounds, [history, ways_back], () => [
      history.length > 0 && section("Rounds", h("div.stack", history.map(round))),
      ways_back.length > 0 &&
        section(
          "To get back what mendloop rewrote",
          ways_back.map((line) => h("pre.text", line)),
        ),
    ]);
    redraw(facts, [bug.verdict, assessment, bug.tests, bug.answers, bug.fixed_by], () => sidePanel(bug));
    if (story.dataset.version !== `${bug.state} ${history.length}`) loadStory();
    story.dataset.version = `${bug.state} ${history.length}`;
  });

  return { element, update };
}

function heading(bug) {
  const meta = h("div.meta", h("span.id", bug.id), stateBadge(bug), bug.phase !== "main" && `phase ${bug.phase}`);
  return h(
    "div.stack.tight",
    meta,
    h("h1", headline(bug)),
    bug.root_cause && h("p.tests", bug.summary),
    bug.same_as && h("p", "It has the same cause as ", bugLink(bug.same_as), ", and follows it."),
    bug.cause_diff && diff(bug.cause_diff),
  );
}

function call({ caller, callee, method, url, status, error, first_wrong }) {
  return h(
    first_wrong ? "li.wrong" : "li",
    h("span", h("b", caller), " → ", h("b", callee)),
    h("code", `${method} ${url}`),
    h("span.end", first_wrong && badge("bad", "first wrong answer"), " ", h("code", `${status ?? error}`)),
  );
}

const searchRun = ({ outcome, version }) =>
  h("li", badge(outcome === "passed" ? "good" : "bad", plain(outcome)), " ", version);

const failure = ({ id, message, stack }) => fold(h("code", id), h("pre.text", `${message}\n\n${stack}`.trim()));

function round({ round, role, outcome, why, reply, patch, findings }) {
  const title = { architect: "Design patch", revert: "Revert" }[role] ?? `Round ${round}`;
  return h(
    "article.card",
    h("div.meta", h("b", title), badge(OUTCOME_TONES[outcome] ?? "work", outcome ?? "under way")),
    why && h("p.prose", gist(why, findings)),
    reply && h("p.dim", `The agent said: ${reply.summary}`),
    patch && diff(patch, findings),
  );
}

function sidePanel({ verdict, assessment, tests, answers, previous, fixed_by }) {
  const details = {
    Category: verdict && CATEGORIES[verdict.category],
    Confidence: verdict?.confidence.toFixed(2),
    Class: verdict && plain(verdict.failure_class),
    Units: verdict?.affected_units.filter((unit) => unit !== ".").join(", "),
    "Look at": verdict?.suspect_files.slice(0, 4).map(longName),
    Proposal: verdict?.proposed_sdd_patch?.text,
    Triager: assessment?.triager,
    "Last time": previous && bugLink(previous),
    "Fixed by": fixed_by && bugLink(fixed_by),
  };
  const known = Object.entries(details).filter(([, value]) => value && value.length !== 0);
  const similar = (past) =>
    h(
      "li",
      h("div.meta", /^B\d+$/.test(past.id) ? bugLink(past.id) : h("span.id", past.id), past.outcome),
      h("p", past.root_cause || past.summary),
      past.fix && h("p.dim", `Fix: ${past.fix}`),
    );
  return [
    section(
      "Verdict",
      verdict
        ? h(
            "dl",
            known.map(([name, value]) => [h("dt", name), h("dd", value)]),
          )
        : "Triage is under way.",
    ),
    section(
      count(tests.length, "test"),
      tests.slice(0, MAX_TESTS).map(longName),
      tests.length > MAX_TESTS && h("p.dim", `and ${(tests.length - MAX_TESTS).toLocaleString()} more`),
    ),
    answers.length > 0 &&
      section(
        "Your answers",
        answers.map((answer) => h("p", answer)),
      ),
    assessment?.similar.length > 0 &&
      section("Similar earlier bugs", h("ul.stack.tight", assessment.similar.map(similar))),
  ];
}
