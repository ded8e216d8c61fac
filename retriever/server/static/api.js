// Calls the REST API with the stored key.

const STORED = "retriever-key";

export const storedKey = () => localStorage.getItem(STORED);
export const storeKey = (key) => localStorage.setItem(STORED, key);
export const forgetKey = () => localStorage.removeItem(STORED);

export const getJson = async (path, query, signal) => (await call(path, { query, signal })).json();

export async function postJson(path, value, signal) {
  const headers = { "content-type": "application/json" };
  return (await call(path, { method: "POST", body: JSON.stringify(value), headers, signal })).json();
}

/** Throws an Error with the server's message, its `status` and, for a syntax error, its `column`. */
export async function call(path, { query = {}, headers, ...options } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const reply = await fetch(`api/v1/${path}?${new URLSearchParams(given)}`, {
    headers: { authorization: `Bearer ${encodeURIComponent(storedKey())}`, ...headers },
    ...options,
  }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is it still running?");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event("key-refused"));
  const problem = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: reply.status, column: problem.column });
}

/** Gives a signal for each new call and cancels the one before, so that a slow reply never replaces a newer one. */
export function latestOnly() {
  let running;
  return () => {
    running?.abort();
    running = new AbortController();
    return running.signal;
  };
}
