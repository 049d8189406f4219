// Building elements. A string always becomes a text node, so nothing from a report or an agent is ever markup.

// These can make a line of a patch read otherwise than it runs.
const DISGUISING = /[\x00-\x08\x0b\x0e-\x1f\u202a-\u202e\u2066-\u2069]/g;

/** `h("p.note", { title }, "text", child)`. The properties are optional, and children that are not content are dropped. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element[key] = value;
    else if (value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const shown = (child) => (typeof child === "string" ? child.replace(DISGUISING, "\ufffd") : child);
  element.replaceChildren(...children.flat(Infinity).filter(Boolean).map(shown));
  return element;
}

const drawn = new WeakMap();

/** Draw again only if the data has changed, so that a live update spares focus, selection and what is being typed. */
export function redraw(element, data, draw) {
  const json = JSON.stringify(data);
  if (drawn.get(element) === json) return element;
  drawn.set(element, json);
  const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  fill(element, draw(data));
  if (focused) element.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  return element;
}

export const section = (title, ...children) => h("section", h("h2", title), children);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const fold = (title, ...children) => h("details", h("summary", title), children);

/** Make `load` run one at a time. Calls that come meanwhile add up to one more run. */
export function coalesced(load) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await load();
      }
    } finally {
      running = false;
    }
  };
}
