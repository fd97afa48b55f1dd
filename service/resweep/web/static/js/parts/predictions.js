// Asking a sweep's model for its outputs.

import { download, read, sweepPath } from "../api.js";

const posting = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export const predict = (sweep, body, signal) =>
  read(`${sweepPath(sweep.id)}/predict`, { ...posting(body), signal });

/** Save the answer of `predict` or `backtest` as CSV, and resolve to the file's name. */
export const savePrediction = (sweep, route, body) =>
  download(`${sweepPath(sweep.id)}/${route}`, { ...posting(body), query: { format: "csv" } });
