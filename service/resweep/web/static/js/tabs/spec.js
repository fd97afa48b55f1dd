// The spec as it was submitted and as it is run, with the data and the workers that ran it.

import { fill, h } from "../dom.js";
import { value } from "../format.js";
import { card, facts, json } from "../parts/widgets.js";

export function specTab(element, { spec, resolved_spec, axes, data, compare }) {
  const space = Object.entries(axes).map(([path, axis]) => [path, describe(axis)]);
  const compared = Object.entries(compare ?? {}).map(([path, values]) => [
    path,
    describe({ values }),
  ]);
  const ranOn = h("div.stack");
  const side = h(
    "div.stack",
    {},
    compare && card("Compared", facts(compared)),
    card(
      "Space",
      space.length ? facts(space) : h("p.soft", {}, "The experiment is the one candidate."),
    ),
    data && card("Data", json("Data", data)),
    ranOn,
  );
  const specs = h(
    "div.stack",
    {},
    card("Spec", json("Spec", spec)),
    card("With every default", json("With every default", resolved_spec)),
  );
  element.append(h("div.columns", {}, specs, side));
  const environmentCard = (each) => card("Ran on", facts(Object.entries(each)));
  return ({ environments }) => fill(ranOn, environments.map(environmentCard));
}

function describe({ low, high, log, values }) {
  if (!values) return `${value(low)} to ${value(high)}${log ? ", log" : ""}`;
  const shown = values.length > 20 ? [...values.slice(0, 10), "…", values.at(-1)] : values;
  return shown.map(value).join(", ");
}
