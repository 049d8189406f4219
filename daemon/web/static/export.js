// The exported audit: the same view as in the live page, over data that is in the file.

import { address, readAddress } from "./address.js";
import { auditView } from "./audit.js";
import { fill, h } from "./dom.js";
import { count, dateAndTime, withCode } from "./words.js";

const { entries, history, rules, seqs_by_bug, has_patches } = JSON.parse(document.getElementById("data").textContent);

function matching({ after, limit, bug, q }) {
  const words = q.toLowerCase().split(/\s+|\.py\b|::|\//);
  const hasWords = ({ subject, text, rule, event }) =>
    words.every((word) => `${subject} ${text} ${rule ?? ""} ${event.type}`.toLowerCase().includes(word));
  const about = bug ? (seqs_by_bug[bug] ?? []).map((seq) => entries[seq - 1]) : entries;
  return about.filter((entry) => entry.seq > after && hasWords(entry)).slice(0, limit);
}

const log = { history: async () => history, entries: async (stretch) => matching(stretch), rules: async () => rules };
const view = auditView(log, (bug) => h("a.id", { href: address("audit", { bug }) }, bug));
const route = () => view.open(readAddress());
const leftOut = "The patches are left out of this file. `mendloop replay --html FILE --patches` includes them.";

document.title = "Audit · mendloop";
document
  .querySelector("header")
  .append(h("span.project", `Audit of ${count(entries.length, "event")}, up to ${dateAndTime(entries.at(-1).at)}`));
fill(document.querySelector("main"), h("div.stack.loose", !has_patches && h("p.dim", withCode(leftOut)), view.element));
addEventListener("hashchange", route);
route();
view.update(history);
