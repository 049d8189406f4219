// The first view: what needs a person, and beside it how things stand.

import { budget, flakyTests, phaseStrip, runChart } from "./charts.js";
import { diff } from "./code.js";
import { decision } from "./decision.js";
import { empty, h, keyedList, redraw, section } from "./dom.js";
import { briefEntry } from "./timeline.js";
import { bugLink, CATEGORIES, count, firstTest, headline, stateBadge, withCode } from "./words.js";
import { outputPanels, workerList } from "./workers.js";

export function nowView() {
  const [phases, calm, more, lately, watched, runs, flaky, spent] = Array.from({ length: 8 }, () => h("div"));
  const [cards, patches] = Array.from({ length: 2 }, () => keyedList(h("div.stack"), ({ id }) => id, card));
  const landed = section("Landed in your tree", patches.element);
  const element = h(
    "div.stack.loose",
    h("h1.unseen", "Now"),
    phases,
    h(
      "div.columns",
      h("div.stack.loose", section("Needs you", calm, cards.element, more), outputPanels, landed, lately),
      h("aside.panel", section("Workers", workerList), watched, runs, flaky, spent),
    ),
  );
  landed.hidden = true;

  function update(overview) {
    const { waiting, counts } = overview;
    redraw(phases, overview.phases, (plan) => plan.length > 1 && phaseStrip(plan));
    cards.update(waiting);
    patches.update(overview.landed);
    landed.hidden = !overview.landed.length;
    redraw(calm, !cards.shown.size && advice(overview), (words) => {
      if (!words) return [];
      const [title, text] = words;
      return empty(title, withCode(text));
    });
    redraw(
      more,
      (counts.waiting ?? 0) - waiting.length,
      (hidden) => hidden > 0 && h("p.more", h("a", { href: "#bugs/waiting" }, `${count(hidden, "more bug")} waiting`)),
    );
    redraw(lately, overview.lately, (entries) => section("Lately", h("ol.lately", entries.map(briefEntry))));
    redraw(watched, overview.watching, (data) => section("Watching", watching(data)));
    redraw(runs, overview.runs, (data) => section("Runs", runChart(data)));
    redraw(flaky, overview.flaky, (data) => section("Flakiest tests", flakyTests(data)));
    redraw(spent, overview.budget, (data) => section("Budget", budget(data)));
  }

  return { element, update };
}

function card({ id }) {
  const [head, settle] = [h("div.stack.tight"), decision(id)];

  function update(bug) {
    redraw(head, bug, () => [
      h(
        "div.meta",
        bugLink(id),
        stateBadge(bug),
        bug.category && h("span", `${CATEGORIES[bug.category]} · confidence ${bug.confidence.toFixed(2)}`),
        h("a.end", { href: `#bug/${id}` }, "Evidence →"),
      ),
      h("h3", headline(bug)),
      firstTest(bug),
      bug.cause_diff && !bug.patch && diff(bug.cause_diff),
    ]);
    settle.update(bug, bug.asked ? [...bug.choices, "dismiss", "correct"] : ["undo"]);
  }

  const element = h("article.card", { tabindex: -1, "aria-label": id }, head, settle.element);
  return { element, update, isInUse: settle.isInUse };
}

function watching({ saves, folders, logs, commands }) {
  const item = (title, names) =>
    names.length > 0 &&
    h(
      "li",
      title,
      names.map((name) => h("p.tests", name)),
    );
  return h(
    "ul.stack.tight",
    saves && h("li", "Your saves"),
    item("Reports in", folders),
    item("Crashes in", logs),
    item("The check is", commands),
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
