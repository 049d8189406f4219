// The live page: its header, and the choice of view. A view is an `element` and an `update` for each new overview.

import { readAddress } from "./address.js";
import { command, follow, get } from "./api.js";
import { auditView } from "./audit.js";
import { bugView } from "./bug.js";
import { bugsView } from "./bugs.js";
import { fill, h, redraw } from "./dom.js";
import { nowView } from "./now.js";
import { badge } from "./words.js";
import { clearOutput, showJobs, showOutput } from "./workers.js";

const TABS = { now: "Now", bugs: "Bugs", audit: "Audit" };
const SCROLL_REST_MS = 200;
const STATUS = { running: ["work", "watching"], completed: ["good", "all green"], blocked: ["ask", "blocked"] };
const LOG = {
  history: (after) => get("history", { after }),
  entries: async (stretch) => (await get("log", stretch)).entries,
  rules: () => get("rules"),
};

const main = document.querySelector("main");
const project = h("span.project");
const status = h("span", { role: "status" });
const notice = h("div.notice", { role: "alert" });
const pause = h("button.plain", { onclick: () => command({ action: overview.paused ? "resume" : "pause" }) }, "Pause");
const tabs = Object.entries(TABS).map(([name, title], index) =>
  h("a", { href: `#${name}`, "aria-keyshortcuts": index + 1 }, title),
);
const audit = auditView(LOG); // it keeps the history that it has fetched
const VIEWS = { now: nowView, bugs: bugsView, audit: () => audit };
let overview, view, scrollTimer;
let scrollToRestore = null;

function route() {
  const place = readAddress();
  const isBug = place.name === "bug" && /^B\d+$/.test(place.argument);
  let name = Object.hasOwn(TABS, place.name) ? place.name : "now";
  if (isBug) name = "bugs";
  const previous = view;
  view = isBug ? bugView(place.argument) : VIEWS[name](place);
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  if (view !== previous) {
    scrollToRestore = history.state?.top ?? 0;
    fill(main, view.element);
    if (previous) main.focus({ preventScroll: true });
  }
  view.open?.(place);
  if (overview) updateView();
}

/** The scroll position is restored only after the update, since until then the view is too short for it. */
async function updateView() {
  const updated = view;
  await view.update(overview);
  if (view !== updated || scrollToRestore === null) return;
  scrollTo(0, scrollToRestore);
  scrollToRestore = null;
}

function rememberScroll() {
  if (scrollToRestore === null) history.replaceState({ top: scrollY }, "");
}

function showOverview(latest) {
  if (latest.seq < overview?.seq) return location.reload(); // the daemon has started a new log
  overview = latest;
  const waiting = overview.counts.waiting;
  document.title = `${waiting ? `(${waiting}) ` : ""}${overview.project} · mendloop`;
  fill(project, overview.project, overview.branch && h("code.branch", { title: "Your branch" }, overview.branch));
  fill(pause, overview.paused ? "Resume" : "Pause");
  redraw(status, statusBadge(overview), ([tone, text]) => badge(tone, text));
  updateView();
}

function statusBadge({ paused, counts, pending_jobs, status }) {
  if (paused) return ["quiet", "paused"];
  if (counts.waiting) return ["ask", `${counts.waiting.toLocaleString()} waiting`];
  return pending_jobs ? ["work", "working"] : STATUS[status];
}

function showConnection(connected) {
  document.body.classList.toggle("lost", !connected);
  if (connected) clearOutput();
  redraw(notice, connected, () =>
    connected
      ? []
      : [
          h("strong", "Lost the daemon. "),
          "This may be out of date. Run ",
          h("code", "mendloop up"),
          ", and the page will carry on, unless it prints another address.",
        ],
  );
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=range]), select")) return;
  if (tabs[event.key - 1]) tabs[event.key - 1].click();
  if (event.key === "/") {
    event.preventDefault();
    history.pushState(null, "", "#bugs");
    route();
    main.querySelector("input").focus();
  }
}

document.querySelector("header").append(project, h("nav", tabs), h("div.controls", status, pause));
document.body.append(notice);
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("click", rememberScroll, true);
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, SCROLL_REST_MS);
});
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", ({ reason }) => {
  if (!document.body.classList.contains("lost")) redraw(notice, reason.message, (message) => message);
});
route();
follow({ overview: showOverview, jobs: showJobs, output: showOutput }, showConnection);
