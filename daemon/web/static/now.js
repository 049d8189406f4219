// The first view: what needs a person, and beside it how things stand.

import { budget, flakyTests, phaseStrip, runChart } from "./charts.js";
import { diff } from "./code.js";
import { decision } from "./decision.js";
import { empty, h, redraw, section } from "./dom.js";
import { briefEntry } from "./timeline.js";
import { bugLink, CATEGORIES, count, firstTest, headline, stateBadge, withCode } from "./words.js";
import { outputPanel, workerList } from "./workers.js";

export function nowView() {
  const [phases, calm, more, lately, runs, flaky, spent] = Array.from({ length: 7 }, () => h("div"));
  const cards = h("div.stack");
  const element = h(
    "div.stack.loose",
    phases,
    h(
      "div.columns",
      h("div.stack.loose", section("Needs you", calm, cards, more), outputPanel, lately),
      h("aside.panel", section("Workers", workerList), runs, flaky, spent),
    ),
  );

  function update(overview) {
    const { waiting, counts } = overview;
    redraw(phases, overview.phases, (plan) => plan.length > 1 && phaseStrip(plan));
    showCards(cards, waiting);
    redraw(calm, !waiting.length && advice(overview), (words) => words && empty(words[0], withCode(words[1])));
    redraw(
      more,
      (counts.waiting ?? 0) - waiting.length,
      (hidden) => hidden > 0 && h("p.more", h("a", { href: "#bugs/waiting" }, `${count(hidden, "more bug")} waiting`)),
    );
    redraw(lately, overview.lately, (entries) => section("Lately", h("ol.lately", entries.map(briefEntry))));
    redraw(runs, overview.runs, (data) => section("Runs", runChart(data)));
    redraw(flaky, overview.flaky, (data) => section("Flakiest tests", flakyTests(data)));
    redraw(spent, overview.budget, (data) => section("Budget", budget(data)));
  }

  return { element, update };
}

/** A card that is still wanted stays the same element, with whatever is being typed into it. */
function showCards(list, waiting) {
  const wanted = new Map(waiting.map((bug) => [[bug.id, bug.asked, bug.category, bug.root_cause].join(), bug]));
  const hadFocus = list.contains(document.activeElement);
  for (const old of [...list.children]) if (!wanted.delete(old.dataset.key)) old.remove();
  for (const [key, bug] of wanted) list.append(card(key, bug));
  if (hadFocus && !list.contains(document.activeElement)) list.firstChild?.focus({ preventScroll: true });
}

function card(key, bug) {
  return h(
    "article.card",
    { "data-key": key, tabindex: -1, "aria-label": bug.id },
    h(
      "div.meta",
      bugLink(bug.id),
      stateBadge(bug),
      bug.category && h("span", `${CATEGORIES[bug.category]} · confidence ${bug.confidence.toFixed(2)}`),
      h("a.end", { href: `#bug/${bug.id}` }, "Evidence →"),
    ),
    h("h3", headline(bug)),
    firstTest(bug),
    bug.cause_diff && !bug.patch && diff(bug.cause_diff),
    decision(bug, [...bug.choices, "dismiss", "correct"]),
  );
}

function advice({ trouble, paused, pending_jobs, has_check, status }) {
  if (trouble) return ["The check gives no result", `${trouble} If so, use \`mendloop run\`.`];
  if (paused) return ["Paused", "Reports are still triaged. No check or repair starts until you press Resume."];
  if (pending_jobs) return ["Nothing needs you", "mendloop is at work, and will ask here rather than guess."];
  if (status === "blocked") return ["The check is red", "No bug waits for you. Look for a dismissed one under Bugs."];
  if (status === "completed")
    return ["Nothing needs you", "Every check passes. Failures will be triaged as they appear."];
  const next = has_check ? "or check the project now with `mendloop run`" : "and set a check with `mendloop init`";
  return ["Nothing needs you", `Run your tests with a report in a watched folder, such as \`test-results/\`, ${next}.`];
}
