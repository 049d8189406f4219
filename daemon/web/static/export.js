// The exported audit: the same view as in the live page, over data that is in the file.

import { auditView } from "./audit.js";
import { fill, h } from "./dom.js";
import { count, dateAndTime } from "./words.js";

const { entries, history, rules } = JSON.parse(document.getElementById("data").textContent);
const log = {
  history: async () => history,
  entries: async (after, limit) => entries.slice(after, after + limit),
  rules: async () => rules,
};
const view = auditView(log, { linkBugs: false });
const route = () => view.open(location.hash.split("/")[1]);

document.title = "Audit · mendloop";
document
  .querySelector("header")
  .append(h("span.project", `Audit of ${count(entries.length, "event")}, up to ${dateAndTime(entries.at(-1).at)}`));
fill(document.querySelector("main"), view.element);
addEventListener("hashchange", route);
route();
view.update(history);
