// Events in words. A decision shows its rule, and links to the facts behind it.

import { diff } from "./code.js";
import { fold, h, textBlock } from "./dom.js";
import { clock, withCode } from "./words.js";

const seqLink = (seq) => h("a.seq", { href: `#audit/${seq}` }, `#${seq}`);

/** `linkTo` makes the link for a bug's id. */
export function timelineItem({ seq, at, tone, subject, text, rule, because, event, patch }, rules, linkTo) {
  const linked = (words) => words.split(/\b(B\d+)\b/).map((part, index) => (index % 2 ? linkTo(part) : part));
  const causes = because.map((cause) => [seqLink(cause), " "]);
  return h(
    rule ? "li.decided" : "li",
    { "data-seq": seq, "data-tone": tone },
    h("div.when", seqLink(seq), clock(at)),
    h(
      "div.what",
      h("p.prose", h("b", linked(subject)), " ", linked(text)),
      rule && h("p.dim", h("code.rule", rule), " ", withCode(rules[rule])),
      h(
        "div.meta",
        causes.length > 0 && h("span", rule ? "because of " : "asked for by ", causes),
        fold("As recorded", textBlock(JSON.stringify(event, null, 2))),
        patch !== undefined && fold("The patch", patch ? diff(patch, null, Infinity) : h("p", "It has been pruned.")),
      ),
    ),
  );
}

export function briefEntry({ seq, at, tone, subject, text }) {
  const words = h("span", h("b", subject), " ", text);
  return h("li", h("a", { href: `#audit/${seq}`, "data-tone": tone }, clock(at), h("i"), words));
}
