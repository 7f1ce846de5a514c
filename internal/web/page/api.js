// Speaks to the server. The token lives in this origin's storage, which a page on another port cannot read.

/** A request that came to nothing. `kind` is the server's, or "offline". */
export class Refusal extends Error {
  /** @param {string} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }

  get isOfConnection() {
    return this.kind === "offline" || this.kind === "token";
  }
}

/** @param {unknown} error */
export function asRefusal(error) {
  return error instanceof Refusal ? error : new Refusal("", String(error));
}

/** Takes the token out of the address bar. One that the server does not know leaves the stored one as it is. */
export async function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  const launchKey = given.get("launch");
  const token = given.get("token");
  if (!launchKey && !token) {
    return;
  }
  history.replaceState(null, "", location.pathname + location.search);
  const headers = { Authorization: `Bearer ${launchKey ?? token}` };
  const answer = await (launchKey ? fetch("/launch", { method: "POST", headers }) : fetch("/api/pulse", { headers })).catch(() => null);
  if (answer?.ok) {
    localStorage.setItem("token", launchKey ? await answer.json() : token);
  }
}

/** @param {string} path @param {RequestInit & {headers?: Record<string, string>}} options */
export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${localStorage.getItem("token")}` };
  const answer = await fetch(`/api${path}`, { ...options, headers }).catch(() => {
    throw new Refusal("offline", "the server has stopped");
  });
  if (!answer.ok) {
    const said = await answer.json().catch(() => ({ kind: "", message: `the server answered ${answer.status}` }));
    throw new Refusal(said.kind, said.message);
  }
  return answer;
}

/** @template T @param {string} path @returns {Promise<T>} */
export async function get(path) {
  return (await request(path)).json();
}

/** @param {string} path @param {object} body */
export function post(path, body) {
  return request(path, { method: "POST", body: JSON.stringify(body) });
}

/**
 * Starts an action, and waits however long it takes.
 * @template T @param {string} path @param {object} body @param {string} key by which `outcome` finds it again
 * @returns {Promise<T>}
 */
export async function act(path, body, key = crypto.randomUUID()) {
  const answer = await request(path, { method: "POST", body: JSON.stringify(body), headers: { "Idempotency-Key": key } });
  return answer.status === 202 ? outcome(key) : answer.json();
}

/** @template T @param {string} key @returns {Promise<T>} */
export async function outcome(key) {
  for (;;) {
    const answer = await request(`/actions/${key}`);
    if (answer.status !== 202) {
      return answer.json();
    }
    await new Promise((resolve) => setTimeout(resolve, 100)); // other tabs get the connection
  }
}
