// Labels on their way to the server. Each stays in the browser's storage until it is answered, so
// neither a dead server nor a reload loses it, and the server stores one that comes twice once.

const PREFIX = "outbox:";
const SLOW_MS = 2500;
// Long, since a save waits while a run writes. But a connection may also be dead for good.
const GIVE_UP_MS = 60_000;

// The server has read the request and said no, so there is no use in sending it again.
export class Refused extends Error {}
export class NoAccess extends Error {}

// `onSlow` is called when a request has waited for long. `isSlow` holds until that request ends.
export const server = { isSlow: false, onSlow: () => {} };

export async function post(name, body, options = {}) {
  let response, answer;
  const watch = setTimeout(() => {
    server.isSlow = true;
    server.onSlow();
  }, SLOW_MS);
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(GIVE_UP_MS),
      ...options,
    });
    answer = await response.json();
  } catch {
    throw new Error("The server did not answer. This page keeps trying.");
  } finally {
    clearTimeout(watch);
    server.isSlow = false;
  }
  if (response.ok) return answer;
  if ([401, 403].includes(response.status)) throw new NoAccess(answer.error);
  throw new ([400, 409].includes(response.status) ? Refused : Error)(answer.error);
}

// A browser may refuse storage. The page then works until it is closed.
export const stored = {
  get: (key) => attempt(() => JSON.parse(localStorage.getItem(key))),
  set: (key, value) => attempt(() => localStorage.setItem(key, JSON.stringify(value))),
  remove: (key) => attempt(() => localStorage.removeItem(key)),
  keys: () => attempt(() => Object.keys(localStorage)) ?? [],
};

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const unsent = []; // { body, textKey, summary, time }, the oldest first

export function add(entry) {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  entry.body.label_id = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  entry.time = Math.max(Date.now(), (unsent.at(-1)?.time ?? 0) + 1);
  unsent.push(entry);
  stored.set(PREFIX + entry.body.label_id, entry);
}

// Takes over what an earlier page left unsent. Returns whether there was any.
export function recover(isOurs) {
  const known = new Set(unsent.map((entry) => PREFIX + entry.body.label_id));
  const keys = stored.keys().filter((key) => key.startsWith(PREFIX) && !known.has(key));
  const left = keys.map(stored.get).filter((entry) => entry && isOurs(entry));
  unsent.unshift(...left.sort((a, b) => a.time - b.time));
  return left.length > 0;
}

// Throws at the first label that gets no answer, which stays with all after it.
export async function flush(onSaved, onRefused) {
  while (unsent.length) {
    const entry = unsent[0];
    let report;
    try {
      const reply = await post("label", entry.body);
      report = () => onSaved(entry, reply);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      report = () => onRefused(entry, error.message);
    }
    unsent.shift();
    stored.remove(PREFIX + entry.body.label_id);
    report();
  }
}
