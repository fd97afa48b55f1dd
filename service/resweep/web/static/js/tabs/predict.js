// The winner's outputs for a new file: a regression's values, or a classifier's labels.

import { change, setting } from "../address.js";
import { isOutage } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { uploadField } from "../forms/upload.js";
import { predict, savePrediction } from "../parts/predictions.js";
import { action, card, notice, problem, table } from "../parts/widgets.js";

const SHOWN_ROWS = 20;

export function predictTab(element, sweep, signal) {
  const result = h("section.card");
  const file = uploadField("File", "dataset", () => change({}), signal, {
    hint: "It needs the columns that the model takes as inputs.",
  });
  element.append(h("form", {}, card("New data", file)), result);

  function show(found, body) {
    const failures = h("div.notes");
    const save = () => savePrediction(sweep, "predict", body);
    const rows = [...found.outputs.keys()].slice(0, SHOWN_ROWS);
    const all = counted(found.outputs.length, found.labels ? "case" : "row");
    const button = action("button.primary", "Download predictions", save, failures);
    result.replaceChildren(
      h("header", {}, h("h2", {}, "Predictions"), button),
      failures,
      notice(found.notes),
      table("Predictions", columnsOf(found), rows),
      h(
        "p.caption",
        {},
        rows.length < found.outputs.length ? `The first ${rows.length} of ${all}` : all,
      ),
    );
  }

  return async (_, signal) => {
    const body = { dataset: setting("dataset") };
    result.replaceChildren();
    if (!body.dataset) return;
    result.append(h("p.nothing", {}, "Predicting…"));
    try {
      show(await predict(sweep, body, signal), body);
    } catch (error) {
      if (signal.aborted || isOutage(error)) throw error;
      result.replaceChildren(problem(error.errors?.[0] ?? error));
    }
  };
}

function columnsOf({ columns, outputs, times, series, labels }) {
  const time = typeof times[0] === "number" ? "Step" : "Time";
  return [
    series && { title: labels ? "Case" : "Series", cell: (row) => series[row] },
    labels
      ? { title: "Label", cell: (row) => h("strong", {}, labels[row]) }
      : { title: time, cell: (row) => times[row] },
    ...columns.map((title, at) => ({
      title,
      number: true,
      cell: (row) => number(outputs[row][at]),
    })),
  ].filter(Boolean);
}
