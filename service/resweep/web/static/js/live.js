// Keeping a page up to date at little cost to the machine that runs the sweep.

import { Refusal, events, sweepPath } from "./api.js";

const RETRY_MS = 2000;
/** After each refresh, the page waits this many times as long as the refresh took. */
const REST = 15;
const LONGEST_REST_MS = 30_000;

export const hasEnded = (sweep) => ["succeeded", "failed", "cancelled"].includes(sweep.status);

/** Whether asking again later may succeed. */
export const isOutage = (error) =>
  error instanceof Refusal ? [502, 503, 504].includes(error.status) : error.name === "TypeError";

/** Resolves after the time, or as soon as the signal is given. */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", wake);
  });
}

/** Repeat `work` until it returns true or the signal aborts, and retry after an outage.
 * With a `leastMs` of 0 it never waits between calls. */
export async function repeat(work, leastMs, signal) {
  // The first call includes loading, so its duration does not set the wait.
  for (let weight = 0; !signal.aborted; weight = REST) {
    let rest = RETRY_MS;
    try {
      const start = performance.now();
      const done = await work();
      showConnection(true);
      if (done) return;
      rest =
        leastMs &&
        Math.max(leastMs, Math.min(weight * (performance.now() - start), LONGEST_REST_MS));
    } catch (error) {
      if (signal.aborted) return;
      if (!isOutage(error)) throw error;
      showConnection(false);
    }
    await sleep(rest, signal);
    while (document.hidden && !signal.aborted) await sleep(250, signal);
  }
}

/** Call `update` with each new state of the sweep. A hidden tab holds no connection. */
export function follow(id, update, signal) {
  const listen = async () => {
    const leaving = new AbortController();
    for await (const sweep of events(
      `${sweepPath(id)}/events`,
      AbortSignal.any([signal, leaving.signal]),
    )) {
      showConnection(true);
      update(sweep);
      if (hasEnded(sweep)) return true;
      if (document.hidden) break;
    }
    leaving.abort();
    await sleep(500, signal);
    return false;
  };
  return repeat(listen, 0, signal);
}

function showConnection(isUp) {
  document.getElementById("connection").hidden = isUp;
}
