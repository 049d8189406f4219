// The live page: its header, and the choice of view. A view is an `element` and an `update` for each new overview.

import { command, follow, get } from "./api.js";
import { auditView } from "./audit.js";
import { bugView } from "./bug.js";
import { bugsView } from "./bugs.js";
import { fill, h, redraw } from "./dom.js";
import { nowView } from "./now.js";
import { badge } from "./words.js";
import { clearOutput, showJobs, showOutput } from "./workers.js";

const TABS = { now: "Now", bugs: "Bugs", audit: "Audit" };
const STATUS = { running: ["work", "watching"], completed: ["good", "all green"], blocked: ["ask", "blocked"] };
const LOG = {
  history: (after) => get("history", { after }),
  entries: async (after, limit) => (await get("log", { after, limit })).entries,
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
const views = { now: nowView(), bugs: bugsView(), audit: auditView(LOG) };
let overview, view;

function route() {
  const [name, argument] = location.hash.slice(1).split("/");
  const previous = view;
  view = name === "bug" && /^B\d+$/.test(argument) ? bugView(argument) : views[name in TABS ? name : "now"];
  const current = `#${name === "bug" ? "bugs" : name in TABS ? name : "now"}`;
  for (const tab of tabs) tab.ariaCurrent = tab.hash === current ? "page" : null;
  if (view !== previous) {
    fill(main, view.element);
    if (previous) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  view.open?.(argument);
  if (overview) view.update(overview);
}

function showOverview(latest) {
  if (latest.seq < overview?.seq) return location.reload(); // it is another log
  overview = latest;
  const waiting = overview.counts.waiting;
  document.title = `${waiting ? `(${waiting}) ` : ""}${overview.project} · mendloop`;
  fill(project, overview.project);
  fill(pause, overview.paused ? "Resume" : "Pause");
  const otherwise = overview.pending_jobs ? ["work", "working"] : STATUS[overview.status];
  const said = waiting ? ["ask", `${waiting.toLocaleString()} waiting`] : otherwise;
  redraw(status, overview.paused ? ["quiet", "paused"] : said, (words) => badge(...words));
  view.update(overview);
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
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", ({ reason }) => {
  if (!document.body.classList.contains("lost")) redraw(notice, reason.message, (message) => message);
});
route();
follow({ overview: showOverview, jobs: showJobs, output: showOutput }, showConnection);
