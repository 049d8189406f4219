// Building elements. A string always becomes a text node, so nothing from a report or an agent is ever markup.

// Control characters and changes of writing direction can make a line of a patch look unlike the code that it is.
const DISGUISING = /[\x00-\x08\x0b\x0e-\x1f\u202a-\u202e\u2066-\u2069]/g;

export const undisguised = (text) => text.replace(DISGUISING, "\ufffd");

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
  const shown = (child) => (typeof child === "string" ? undisguised(child) : child);
  element.replaceChildren(...children.flat(Infinity).filter(Boolean).map(shown));
  return element;
}

const drawn = new WeakMap();

/** Draw again only if the data has changed. The focus and the open folds stay as they were. */
export function redraw(element, data, draw) {
  const json = JSON.stringify(data);
  if (drawn.get(element) === json) return element;
  drawn.set(element, json);
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  const opened = [...element.querySelectorAll("details[open] > summary")].map(identity);
  fill(element, draw(data));
  const controls = [...element.querySelectorAll("a, button, summary")];
  for (const control of controls) if (opened.includes(identity(control))) control.parentElement.open = true;
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  return element;
}

const identity = (control) => `${control.tagName} ${control.getAttribute("href") ?? control.textContent}`;

/**
 * A list that keeps each item's element from one update to the next. `make(item)` returns `{ element, update }`.
 * If it also returns `isInUse`, the element stays for as long as that is true, even when its item has gone.
 */
export function keyedList(element, keyOf, make) {
  const shown = new Map();
  function update(items) {
    const hadFocus = element.contains(document.activeElement);
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, part] of shown) {
      if (wanted.has(key) || part.isInUse?.()) continue;
      part.element.remove();
      shown.delete(key);
    }
    for (const [key, item] of wanted) {
      if (!shown.has(key)) {
        shown.set(key, make(item));
        element.append(shown.get(key).element);
      }
      shown.get(key).update(item);
    }
    if (hadFocus && !element.contains(document.activeElement)) element.firstChild?.focus({ preventScroll: true });
  }
  return { element, update, shown };
}

export const section = (title, ...children) => h("section", h("h2", title), children);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

/** Text that may need scrolling, which a keyboard can then do too. */
export const textBlock = (text) => h("pre.text", { tabindex: 0 }, text);

export const fold = (title, ...children) => h("details", h("summary", title), children);

/** Make `load` run one at a time. Calls that come meanwhile add up to one more run, and wait for it. */
export function coalesced(load) {
  let running = null;
  let again = false;
  async function run() {
    while (again) {
      again = false;
      await load();
    }
  }
  return () => {
    again = true;
    return (running ??= run().finally(() => (running = null)));
  };
}
