// What is in the address after `#`, such as `audit/12?bug=B1`. All that Back and a reload should restore is there.

export function readAddress() {
  const [, name, argument, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)$/);
  return { name, argument, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Empty values are left out. */
export function address(path, query = {}) {
  const given = `${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
  return given ? `#${path}?${given}` : `#${path}`;
}

/** Without a new step in the browser's history, and without drawing the view again. */
export const amendAddress = (path, query) => history.replaceState(history.state, "", address(path, query));
