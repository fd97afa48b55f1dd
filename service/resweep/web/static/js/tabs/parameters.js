// Charts of the score against the parameters, all at one stage.

import { h } from "../dom.js";
import { viewCard } from "../charts/view-card.js";
import { choice } from "../parts/widgets.js";

export function parametersTab(element, sweep, signal) {
  const { stages } = sweep.progress;
  const paths = Object.keys(sweep.axes).map((path) => [path, path]);
  const options = {};
  const pair = [];
  const set = (name) => (value) => {
    options[name] = value;
    redraw();
  };

  const numbers = Array.from({ length: stages }, (_, index) => index + 1);
  const stageChoices = numbers.map((each) => [
    each,
    each === stages ? `${each}, fully trained` : `${each} of ${stages}`,
  ]);
  const stage = choice("Stage", [["", "automatic"], ...stageChoices], "", set("stage"));
  const metrics = Object.keys(sweep.metrics).map((name) => [name, name]);
  const metric = choice("Metric", metrics, sweep.objective, (name) => {
    // Other metrics than the objective are kept only for the last stage.
    const select = stage.control;
    select.disabled = name !== sweep.objective;
    if (select.disabled) options.stage = select.value = stages;
    set("metric")(name);
  });
  const scales = [
    ["", "automatic"],
    ["linear", "linear"],
    ["log", "log"],
  ];
  const sides = ["Across", "Up"].map((label, side) =>
    choice(label, paths, null, (path) => {
      if (pair[1 - side] === path) pair[1 - side] = pair[side];
      pair[side] = path;
      redraw();
    }),
  );

  const [slices, importance, parallel] = ["parameters", "importance", "parallel"].map((name) =>
    viewCard(sweep, name, signal),
  );
  const heatmap = viewCard(
    sweep,
    "heatmap",
    signal,
    paths.length > 1 && h("div.toolbar", {}, sides),
  );
  element.append(
    h("div.toolbar", {}, stages > 1 && stage, metric, choice("Scale", scales, "", set("scale"))),
    slices.element,
    h("div.columns", {}, importance.element, heatmap.element),
    parallel.element,
  );

  async function refresh() {
    const [drawn] = await Promise.all([
      heatmap.refresh({ ...options, parameter: pair }),
      ...[slices, importance, parallel].map((view) => view.refresh(options)),
    ]);
    drawn?.parameters.forEach((path, side) => (sides[side].control.value = pair[side] = path));
  }

  // An outage is reported by the page's own refresh.
  const redraw = () => refresh().catch(() => {});
  return refresh;
}
