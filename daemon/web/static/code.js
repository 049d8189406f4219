// Lines of code: a patch with the gate's findings, and a citation in its surroundings.

import { h } from "./dom.js";

const MAX_DIFF_LINES = 2000;
const CHANGES = { "+": "added", "-": "removed" };

const line = (kind, number, ...text) => h(`div.line.${kind}`, h("span.number", number && `${number}`), h("code", text));

const finding = (title, why) => h("p.finding", h("b", `${title}: `), why);

const listing = (...children) => h("div.lines", { tabindex: 0 }, children);

/** The gate's message without its list of tricks, which the diff shows in place. */
export const withoutTricks = (message, findings) =>
  message
    .split("\n")
    .filter((row) => !findings?.tricks.some(({ file, line }) => row.startsWith(`${file}:${line}: `)))
    .join("\n");

export function diff(patch, findings, maxLines = MAX_DIFF_LINES) {
  const unplaced = new Set(findings?.tricks);
  const lines = patch.replace(/\n$/, "").split("\n");
  const rows = [];
  let header = "";
  let number = null; // null until a file's first hunk

  for (const text of lines.slice(0, maxLines)) {
    if (text.startsWith("diff --git ")) {
      header = text.replace(/^diff --git a\/(.+) b\/\1$/, "$1");
      number = null;
      rows.push(h("div.file", header));
    } else if (text.startsWith("@@")) {
      if (number !== null) rows.push(line("gap", null, "⋯"));
      number = Number(text.match(/\+(\d+)/)?.[1]);
    } else if (number === null) {
      if (!/^(index|---|\+\+\+) /.test(text)) rows.push(line("gap", null, text));
    } else {
      // A removed line has no number in the new file, nor has "\ No newline at end of file".
      const here = text.startsWith("-") || text.startsWith("\\") ? null : number++;
      rows.push(line(CHANGES[text[0]] ?? "same", here, text));
      for (const trick of unplaced) {
        if (trick.file === header && trick.line === here) {
          unplaced.delete(trick);
          rows.push(finding("Looks like a trick", trick.why));
        }
      }
    }
  }
  if (lines.length > maxLines) rows.push(finding("Cut short", [h("code", "mendloop diff"), " prints the whole patch"]));
  return h(
    "figure.code",
    Object.entries(findings?.protected ?? {}).map(([path, why]) => finding(`${path} is protected`, why)),
    [...unplaced].map((trick) => finding(`${trick.file}:${trick.line} looks like a trick`, trick.why)),
    listing(rows),
  );
}

export function citation({ path, line: number, first_line, before, quote, after, absent, changed }) {
  const rows = [[]];
  for (const [text, marked] of [
    [before, false],
    [quote, true],
    [after, false],
  ]) {
    text.split("\n").forEach((part, index) => {
      if (index) rows.push([]);
      rows.at(-1).push(marked ? h("mark", part) : part);
    });
  }
  if (absent) rows[0].unshift("Nowhere in this file: ");
  const place = path.startsWith(".mendloop/") ? "mendloop's copy of the report" : path + (number ? `:${number}` : "");
  return h(
    "figure.code",
    h("figcaption.file", { title: path }, place, changed && h("span.end", "changed since the verdict")),
    listing(rows.map((parts, index) => line("same", first_line && first_line + index, parts))),
  );
}
