// Talking to the daemon.

const token = new URLSearchParams(location.search).get("token");
const RETRY_MS = 1000;
const SILENCE_MS = 25_000; // the daemon sends something every ten seconds
const HIDDEN_POLL_MS = 30_000;

export async function get(path, query = {}) {
  return request(`${path}?${new URLSearchParams(query)}`, {});
}

export const post = (path, body = {}) => request(path, { method: "POST", body: JSON.stringify(body) });

export const command = (body) => post("commands", body);

async function request(path, options) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The daemon does not answer.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Call a handler for each message, and `connected` with true or false, for as long as the page is open. */
export function follow(handlers, connected) {
  let source, timer;

  function later(step, ms) {
    clearTimeout(timer);
    timer = setTimeout(step, ms);
  }

  function lose() {
    source.close();
    connected(false);
    later(connect, RETRY_MS);
  }

  function connect() {
    source?.close();
    // A browser allows six connections to a host, so a hidden tab holds none. It only keeps its title current.
    if (document.hidden) {
      get("overview").then(handlers.overview, () => connected(false));
      return later(connect, HIDDEN_POLL_MS);
    }
    source = new EventSource(`api/live?${new URLSearchParams({ token })}`);
    source.onopen = () => connected(true);
    source.onerror = lose;
    later(lose, SILENCE_MS);
    for (const [name, handle] of Object.entries(handlers)) {
      source.addEventListener(name, (message) => {
        later(lose, SILENCE_MS);
        handle(JSON.parse(message.data));
      });
    }
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}
