// The list of bugs. The daemon filters it and sends a page at a time, however many there are.

import { amendAddress } from "./address.js";
import { get } from "./api.js";
import { coalesced, empty, fill, h, redraw } from "./dom.js";
import { CATEGORIES, firstTest, stateBadge, STATES } from "./words.js";

const PAGE = 50;

export function bugsView({ argument, query }) {
  const oneOf = (known, value) => (known.includes(value) ? value : "");
  const filter = {
    q: query.q ?? "",
    state: oneOf(STATES, query.state ?? argument),
    category: oneOf(Object.keys(CATEGORIES), query.category),
    offset: Math.max(parseInt(query.offset) || 0, 0),
  };
  const change = (values) => {
    Object.assign(filter, { offset: 0 }, values);
    amendAddress("bugs", filter);
    load();
  };
  const turn = (pages) => () => {
    change({ offset: Math.max(filter.offset + pages * PAGE, 0) });
    scrollTo(0, 0);
  };
  const search = h("input", {
    type: "search",
    value: filter.q,
    placeholder: "Search tests, messages and causes",
    "aria-label": "Search bugs",
    oninput: () => change({ q: search.value }),
  });
  const category = h(
    "select",
    { "aria-label": "Category", onchange: () => change({ category: category.value }) },
    Object.entries({ "": "Any category", ...CATEGORIES }).map(([value, label]) => h("option", { value }, label)),
  );
  category.value = filter.category;
  const chips = ["", ...STATES].map((state) => h("button.chip", { value: state, onclick: () => change({ state }) }));
  const [list, range] = [h("div"), h("span.dim")];
  const [newer, older] = [h("button", { onclick: turn(-1) }, "Newer"), h("button", { onclick: turn(1) }, "Older")];
  const pager = h("div.actions.pager", { hidden: "" }, range, newer, older);
  let anyBugs = false;

  const load = coalesced(async () => {
    for (const chip of chips) chip.ariaPressed = chip.value === filter.state;
    const { total, bugs } = await get("bugs", { ...filter, limit: PAGE });
    if (!element.isConnected) return;
    if (filter.offset && !bugs.length) return change({ offset: Math.max(Math.ceil(total / PAGE) - 1, 0) * PAGE });
    redraw(list, [bugs, anyBugs], () => (bugs.length ? h("ul.rows", bugs.map(row)) : noBugs(anyBugs)));
    fill(range, `${filter.offset + 1} to ${filter.offset + bugs.length} of ${total.toLocaleString()}`);
    newer.disabled = !filter.offset;
    older.disabled = filter.offset + PAGE >= total;
    pager.hidden = newer.disabled && older.disabled;
  });

  function update({ counts }) {
    const all = Object.values(counts).reduce((sum, number) => sum + number, 0);
    anyBugs = all > 0;
    for (const chip of chips) {
      const number = chip.value ? (counts[chip.value] ?? 0) : all;
      fill(chip, chip.value || "all", h("span", number.toLocaleString()));
    }
    return load();
  }

  const filters = [h("div.actions", search, category), h("div.actions", chips)];
  const element = h("div.stack", h("h1.unseen", "Bugs"), filters, list, pager);
  return { element, update };
}

function row(bug) {
  return h(
    "li",
    h(
      "a.row",
      { href: `#bug/${bug.id}` },
      h("span.id", bug.id),
      h("div", h("p", bug.summary), firstTest(bug)),
      h("span.dim", CATEGORIES[bug.category]),
      stateBadge(bug),
    ),
  );
}

function noBugs(filtered) {
  if (filtered) return empty("No bug matches", "Try fewer words, or another state or category.");
  return empty(
    "No bugs yet",
    "Run your tests with a report in a watched folder, or use ",
    h("code", "mendloop run"),
    ".",
  );
}
