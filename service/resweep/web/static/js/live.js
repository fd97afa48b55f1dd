// Keeping a page up to date at little cost to the machine that runs the sweep.

import { visit } from "./address.js";
import { events, isOutage, sweepPath } from "./api.js";
import { sentence } from "./format.js";

const RETRY_MS = 2000;
/** After each refresh, the page waits this many times as long as the refresh took. */
const REST = 15;
const LONGEST_REST_MS = 30_000;

export const hasEnded = (sweep) => ["succeeded", "failed", "cancelled"].includes(sweep.status);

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

/** Return a function that gives a new signal, and aborts the one that it gave before. */
export function newestOnly(signal) {
  let latest;
  return () => {
    latest?.abort();
    latest = new AbortController();
    return AbortSignal.any([signal, latest.signal]);
  };
}

/** Repeat `work` until it returns true or the signal aborts, and retry after an outage.
 * With a `leastMs` of 0 it never waits between calls. */
async function repeat(work, leastMs, signal) {
  // The first call includes loading, so its duration does not set the wait.
  for (let weight = 0; !signal.aborted; weight = REST) {
    let rest = RETRY_MS;
    try {
      const start = performance.now();
      const done = await work();
      showOutage(null);
      if (done) return;
      rest =
        leastMs &&
        Math.max(leastMs, Math.min(weight * (performance.now() - start), LONGEST_REST_MS));
    } catch (error) {
      if (signal.aborted) return;
      if (!isOutage(error)) throw error;
      showOutage(error);
    }
    await sleep(rest, signal);
    while (document.hidden && !signal.aborted) await sleep(250, signal);
  }
}

/** Resolve to the result of `work`, however long an outage lasts. */
export async function persist(work, signal) {
  let result;
  await repeat(async () => ((result = await work()), true), 0, signal);
  signal.throwIfAborted();
  return result;
}

/** Repeat `refresh(signal)` until it returns true, and start again whenever a setting changes.
 * Returns the function that starts it again. */
export function keepFresh(refresh, leastMs, signal, onError) {
  const next = newestOnly(signal);
  let scroll = visit.get("scroll");
  function start() {
    const own = next();
    const work = async () => {
      const done = await refresh(own);
      // Only now is the page as long as it was when the user left it.
      if (scroll) scrollTo(0, scroll);
      scroll = 0;
      return done;
    };
    repeat(work, leastMs, own).catch(onError);
  }
  addEventListener("settingschange", start, { signal });
  start();
  return start;
}

/** Call `update` with each new state of the sweep. A hidden tab holds no connection. */
export function follow(id, update, signal) {
  const next = newestOnly(signal);
  const listen = async () => {
    for await (const sweep of events(`${sweepPath(id)}/events`, next())) {
      showOutage(null);
      update(sweep);
      if (hasEnded(sweep)) return true;
      if (document.hidden) break;
    }
    await sleep(500, next());
    return false;
  };
  return repeat(listen, 0, signal);
}

function showOutage(error) {
  const banner = document.getElementById("connection");
  banner.hidden = !error;
  if (error) banner.textContent = `${sentence(error.message)}. Trying again…`;
}
