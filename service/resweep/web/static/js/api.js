// Requests to the public routes. The token travels only as a header, and lasts as long as the tab.

const TOKEN = "resweep-token";

/** Fires `unauthorized` when the server wants a token. */
export const server = new EventTarget();

export class Refusal extends Error {
  constructor(status, { detail, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

/** Whether asking again later may succeed. */
export const isOutage = (error) => [502, 503, 504].includes(error.status);

/** Browsers report a lost connection as a TypeError, each in its own words. */
function asOutage(error) {
  if (error.name !== "TypeError") throw error;
  throw new Refusal(503, { detail: "the server does not answer" });
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export const sweepPath = (id) => `sweeps/${encodeURIComponent(id)}`;

/** Return the response, or throw on an error. An array in `query` repeats its parameter. */
export async function send(path, { query = {}, headers = {}, ...options } = {}) {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given]
      .flat()
      .filter((each) => each != null && each !== "")
      .map((each) => [name, each]),
  );
  const bearer = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const address = `v1/${path}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
  const response = await fetch(address, { headers: { ...bearer, ...headers }, ...options }).catch(
    asOutage,
  );
  if (response.ok) return response;
  if (response.status === 401 && !headers.Authorization)
    server.dispatchEvent(new Event("unauthorized"));
  const fallback = { detail: `the server answered ${response.status} ${response.statusText}` };
  throw new Refusal(response.status, await response.json().catch(() => fallback));
}

/** Resolves to the answer, or to null if the server has accepted the request and is still at work. */
export async function read(path, options) {
  const response = await send(path, options);
  return response.status === 202 ? null : response.json().catch(asOutage);
}

/** The winner or the best candidate so far, or null if there is none. */
export async function readBest({ id, has_winner, progress }, signal) {
  if (!has_winner || progress.best_score == null) return null;
  return read(`${sweepPath(id)}/best`, { signal }).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });
}

/** Yield the data of each server-sent event. EventSource cannot send a token. */
export async function* events(path, signal) {
  const reader = (await send(path, { signal })).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  const next = () => reader.read().catch(asOutage);
  let rest = "";
  for (let chunk = await next(); !chunk.done; chunk = await next()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/** Save a file, and resolve to the name that the server gave it. A link cannot send a token. */
export async function download(path, options) {
  const response = await send(path, options);
  const link = document.createElement("a");
  link.download = /filename="(.+)"/.exec(response.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await response.blob().catch(asOutage));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return link.download;
}
