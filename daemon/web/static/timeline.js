// Events in words. A decision shows its rule, and links to the facts behind it.

import { fold, h } from "./dom.js";
import { clock, withCode } from "./words.js";

const seqLink = (seq) => h("a.seq", { href: `#audit/${seq}` }, `#${seq}`);

export function timeline(entries, rules) {
  const item = ({ seq, at, tone, subject, text, rule, because, event }) =>
    h(
      rule ? "li.decided" : "li",
      { "data-seq": seq, "data-tone": tone },
      h("div.when", seqLink(seq), clock(at)),
      h(
        "div.what",
        h("p.prose", h("b", subject), " ", text),
        rule && h("p.dim", h("code.rule", rule), " ", withCode(rules[rule])),
        h(
          "div.meta",
          because.length > 0 &&
            h(
              "span",
              rule ? "because of " : "asked for by ",
              because.map((cause) => [seqLink(cause), " "]),
            ),
          event && fold(event.type, h("pre.text", JSON.stringify(event, null, 2))),
        ),
      ),
    );
  return h("ol.timeline", entries.map(item));
}

export function briefEntry({ seq, at, tone, subject, text }) {
  const words = h("span", h("b", subject), " ", text);
  return h("li", h("a", { href: `#audit/${seq}`, "data-tone": tone }, clock(at), h("i"), words));
}
