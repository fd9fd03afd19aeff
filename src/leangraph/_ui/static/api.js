// Requests to the server, with the key from the printed link.

export class ApiError extends Error {
  constructor(message, status = 0, current = undefined) {
    super(message);
    this.status = status;
    // After a conflict: the stored value, or null if it is gone.
    this.current = current;
  }
}

/** Read a preference, or save one. Storage may be switched off in the browser. */
export function stored(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

function takeKey() {
  const given = new URLSearchParams(location.search).get("key");
  if (!given) return stored("key");
  // Out of the address bar, it stays out of screenshots and bookmarks.
  if (stored("key", given)) history.replaceState(null, "", location.pathname);
  return given;
}

const headers = { Authorization: `Bearer ${encodeURIComponent(takeKey() ?? "")}` };

async function send(path, options) {
  let response;
  try {
    response = await fetch(`/api/${path}`, { headers, ...options });
  } catch {
    throw new ApiError("The server does not answer. Is `leangraph ui` still running?");
  }
  const data = await response.json().catch(() => null);
  if (response.ok && data) return data;
  const message = data?.error ?? `The server failed (${response.status}). Its terminal says why.`;
  throw new ApiError(message, response.status, data?.current);
}

export const get = (path, query = {}) => send(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body) => send(path, { method: "POST", body: JSON.stringify(body) });

/** Run `task` one at a time. Calls made meanwhile share one more run, and wait for it. */
export function serial(task) {
  let last = Promise.resolve();
  let waiting = null;
  return () => {
    waiting ??= last.then(() => {
      waiting = null;
      return task();
    });
    last = waiting.catch(() => {});
    return waiting;
  };
}
