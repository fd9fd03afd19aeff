// Requests to the server, with the key from the printed link.

export class ApiError extends Error {
  constructor(message, status = 0, current = undefined) {
    super(message);
    this.status = status;
    // After a conflict: the stored value, or null if it is gone.
    this.current = current;
  }
}

const KEY_NEEDED =
  "The server has a new key each time that it starts. Open the whole link that `leangraph ui` printed, or paste it at the top of this page.";
// A request that hangs would hold up all that wait behind it.
const PATIENCE_MS = 90_000;
const RETRY_MS = [500, 1500, 4000];

/** Read a preference, or save one. Storage may be switched off in the browser. */
export function stored(name, value, storage = "localStorage") {
  try {
    if (value !== undefined) window[storage].setItem(name, value);
    return window[storage].getItem(name);
  } catch {
    return null;
  }
}

let key = stored("key") ?? "";

/** Take the key from a link that the server printed, and say whether the browser stored it. */
export function takeKey(link) {
  key = link.match(/[?&]key=([^&#\s]*)/)?.[1] ?? link.trim();
  return stored("key", key) !== null;
}

// Out of the address bar, the key stays out of screenshots and bookmarks.
if (new URLSearchParams(location.search).get("key") && takeKey(location.search)) {
  history.replaceState(null, "", location.pathname + location.hash);
}

// A restarted server has a new key, which arrives when its link is opened in another tab.
addEventListener("storage", (event) => {
  if (event.key === "key" && event.newValue) key = event.newValue;
});

async function send(path, options, patience = PATIENCE_MS) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(key)}` };
  const signal = AbortSignal.timeout(patience);
  let response;
  try {
    response = await fetch(`/api/${path}`, { headers, signal, ...options });
  } catch {
    throw new ApiError("The server does not answer. Is `leangraph ui` still running?");
  }
  const data = await response.json().catch(() => null);
  if (response.ok && data) return data;
  if (response.status === 401) throw new ApiError(KEY_NEEDED, 401);
  const message = data?.error ?? `The server failed (${response.status}). Its terminal says why.`;
  throw new ApiError(message, response.status, data?.current);
}

/** A list in `query` repeats its name, and a null or undefined value is left out. */
export function get(path, query = {}, patience = undefined) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((item) => [name, item]),
  );
  return send(`${path}?${new URLSearchParams(pairs)}`, {}, patience);
}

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

/**
 * A `serial` task that reads. If a request fails, `failed` is told, and unless the request
 * itself was at fault, the task runs again until it succeeds.
 */
export function loader(task, failed = () => {}) {
  let [failures, retry] = [0, null];
  const load = serial(async () => {
    clearTimeout(retry);
    try {
      await task();
      failures = 0;
    } catch (error) {
      if (!(error instanceof ApiError)) return reportError(error);
      failed(error);
      if ([400, 404].includes(error.status)) return;
      retry = setTimeout(load, RETRY_MS[failures++] ?? RETRY_MS.at(-1));
    }
  });
  return load;
}
