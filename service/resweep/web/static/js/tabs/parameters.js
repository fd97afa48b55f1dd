// Charts of the score against the parameters, all at one stage.

import { change, setting, settingList } from "../address.js";
import { h } from "../dom.js";
import { viewCard } from "../charts/view-card.js";
import { choice, settingChoice } from "../parts/widgets.js";

const SCALES = [
  ["", "automatic"],
  ["linear", "linear"],
  ["log", "log"],
];

export function parametersTab(element, sweep, signal) {
  const { stages } = sweep.progress;
  const paths = Object.keys(sweep.axes).map((path) => [path, path]);
  const numbers = Array.from({ length: stages }, (_, index) => index + 1);
  const stageChoices = numbers.map((each) => [
    each,
    each === stages ? `${each}, fully trained` : `${each} of ${stages}`,
  ]);
  const stage = settingChoice("Stage", "stage", [["", "automatic"], ...stageChoices]);
  const metrics = Object.keys(sweep.metrics).map((name) => [name, name]);
  const metric = settingChoice("Metric", "metric", metrics, sweep.objective);

  let pair = [];
  const sides = ["Across", "Up"].map((label, side) =>
    choice(label, paths, null, (path) => {
      if (pair[1 - side] === path) pair[1 - side] = pair[side];
      pair[side] = path;
      change({ pair });
    }),
  );
  const axes = h("div.toolbar", { hidden: true }, sides);

  const [slices, importance, parallel] = ["parameters", "importance", "parallel"].map((name) =>
    viewCard(sweep, name, signal),
  );
  const heatmap = viewCard(sweep, "heatmap", signal, axes);
  element.append(
    h("div.toolbar", {}, stages > 1 && stage, metric, settingChoice("Scale", "scale", SCALES)),
    slices.element,
    h("div.columns", {}, importance.element, heatmap.element),
    parallel.element,
  );

  return async (_, signal) => {
    // Other metrics than the objective are kept only for the last stage.
    stage.control.disabled = metric.control.value !== sweep.objective;
    stage.control.value = stage.control.disabled ? stages : setting("stage");
    const query = {
      stage: stage.control.value,
      metric: setting("metric"),
      scale: setting("scale"),
    };
    const [drawn] = await Promise.all([
      heatmap.refresh({ ...query, parameter: settingList("pair") }, signal),
      ...[slices, importance, parallel].map((view) => view.refresh(query, signal)),
    ]);
    pair = drawn?.parameters.length ? [...drawn.parameters] : settingList("pair");
    axes.hidden = pair.length !== 2;
    sides.forEach(({ control }, side) => (control.value = pair[side]));
  };
}
