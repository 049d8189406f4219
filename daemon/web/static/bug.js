// One bug: the verdict, its evidence, and what was tried.

import { get } from "./api.js";
import { citation, diff, withoutTricks } from "./code.js";
import { decision } from "./decision.js";
import { coalesced, empty, fold, h, redraw, section, textBlock } from "./dom.js";
import { timelineItem } from "./timeline.js";
import { badge, bugLink, CATEGORIES, count, headline, longName, plain, stateBadge } from "./words.js";

const MAX_TESTS = 20;
const STORY_PAGE = 200;
const OUTCOME_TONES = { accepted: "good", refused: "bad", held: "ask", void: "quiet" };

export function bugView(id) {
  const [head, evidence, rounds] = Array.from({ length: 3 }, () => h("div.stack.loose"));
  const facts = h("aside.panel");
  const story = h("ol.timeline");
  const settle = decision(id);
  const ask = h("div", { hidden: "" }, settle.element);
  const why = fold("Every fact and decision about this bug", story);
  const element = h("div.stack.loose", head, h("div.columns", h("div.stack.loose", ask, evidence, rounds, why), facts));

  // The first time takes a scan of the whole log, so the story is fetched only while it is looked at.
  const loadStory = coalesced(async () => {
    if (!why.open) return;
    const stretch = { bug: id, after: story.lastChild?.dataset.seq ?? 0, limit: STORY_PAGE };
    const [{ entries }, rules] = await Promise.all([get("log", stretch), get("rules")]);
    story.append(...entries.map((entry) => timelineItem(entry, rules, bugLink)));
    if (entries.length === STORY_PAGE) loadStory();
  });
  why.ontoggle = loadStory;
  let isShown = false;

  const update = coalesced(async () => {
    const bug = await get(`bugs/${id}`).catch((error) => {
      if (isShown) throw error;
      redraw(head, error.message, (message) => empty(`Cannot show ${id}`, message));
    });
    if (!bug) return;
    isShown = true;
    const { assessment, citations, failures, allowed, history, ways_back, cause_runs } = bug;
    redraw(head, bug.case, heading);
    settle.update(bug.case, [...bug.choices, ...allowed]);
    ask.hidden = false;
    ask.className = bug.question || bug.case.patch ? "card" : "";
    redraw(evidence, [assessment, citations, failures, cause_runs], () => [
      cause_runs.length > 0 &&
        fold(`The search: ${count(cause_runs.length, "run")}`, h("ol.stack.tight", cause_runs.map(searchRun))),
      assessment?.calls.length > 0 && section("HTTP calls", h("ol.calls", assessment.calls.map(call))),
      citations.length > 0 && section("Evidence", h("div.stack", citations.map(citation))),
      failures.length > 0 && section("As reported", h("div.stack.tight", failures.map(failure))),
    ]);
    redraw(rounds, [history, ways_back], () => [
      history.length > 0 && section("Rounds", h("div.stack", history.map(round))),
      ways_back.length > 0 && section("To get back what mendloop rewrote", ways_back.map(textBlock)),
    ]);
    redraw(facts, [bug.verdict, assessment, bug.tests, bug.answers, bug.fixed_by], () => sidePanel(bug));
    loadStory();
  });

  return { element, update };
}

function heading(bug) {
  const notes = [bug.phase !== "main" && `phase ${bug.phase}`, bug.branch && `on ${bug.branch}`, bug.activity];
  const meta = h("div.meta", h("span.id", bug.id), stateBadge(bug), notes.filter(Boolean).join(" · "));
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

const failure = ({ id, message, stack }) => fold(h("code", id), textBlock(`${message}\n\n${stack}`.trim()));

function round({ round, role, outcome, why, reply, patch, findings }) {
  const title = { architect: "Design patch", revert: "Revert" }[role] ?? `Round ${round}`;
  return h(
    "article.card",
    h("div.meta", h("b", title), badge(OUTCOME_TONES[outcome] ?? "work", outcome ?? "under way")),
    why && h("p.prose", withoutTricks(why, findings)),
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
