// A form that starts a new sweep from the trials of one that has ended.

import { read, sweepPath } from "../api.js";
import { editor } from "../forms/editor.js";
import { form, sweepStarter } from "../forms/form.js";
import { h } from "../dom.js";

export function extendTab(element, sweep) {
  const path = sweepPath(sweep.id);
  const hint = "The fields of the spec that change, such as search, seeds, space or compare.";
  const changes = editor("Changes", hint, 8);
  const start = sweepStarter(`${path}/extend`);
  const own = form(
    "Extend this sweep",
    () => start(changes.text(), "application/yaml"),
    changes.showFaults,
    h("p.soft", {}, "A new sweep starts from this one's trials, and this one stays as it is."),
    changes.elements,
    h("div.buttons", {}, h("button.primary", {}, "Start the extension"), changes.undo),
  );

  return async (_, signal) => {
    if (own.isConnected) return;
    const { space } = await read(`${path}/widening`, { signal });
    changes.open(`extend ${sweep.id}`, proposal(sweep, space));
    element.append(own);
  };
}

/** Propose the wider ranges if there are any, or else more rounds, or for a grid more seeds. */
function proposal({ status, seeds, progress, resolved_spec }, space) {
  const key = (path) => (/^[\w.]+$/.test(path) ? path : JSON.stringify(path));
  const flow = (axis) =>
    JSON.stringify(axis)
      .replace(/"(\w+)":/g, "$1: ")
      .replaceAll(",", ", ");
  const axes = Object.entries(space).map(([path, axis]) => `  ${key(path)}: ${flow(axis)}\n`);
  if (axes.length) return `# Widened, since a winner lay near an edge.\nspace:\n${axes.join("")}`;
  if (status === "cancelled") return "# With no changes, it goes on from where it ended.\n{}\n";
  if (resolved_spec.search.sampler === "grid") return `# It had ${seeds}.\nseeds: ${2 * seeds}\n`;
  return `# In all, with the ${progress.rounds} that it had.\nsearch: {rounds: ${2 * progress.rounds}}\n`;
}
