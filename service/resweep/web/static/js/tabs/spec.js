// What was submitted, and what the service made of it.

import { h } from "../dom.js";
import { value } from "../format.js";
import { card, facts } from "../parts/widgets.js";

export function specTab(element, { spec, axes, data }) {
  const json = (label, document) =>
    h("pre", { tabindex: 0, "aria-label": label }, JSON.stringify(document, null, 2));
  const space = Object.entries(axes).map(([path, axis]) => [path, describe(axis)]);
  const side = h(
    "div.stack",
    {},
    card(
      "Space",
      space.length ? facts(space) : h("p.soft", {}, "The experiment is the one candidate."),
    ),
    data && card("Data", json("Data", data)),
  );
  element.append(h("div.columns", {}, card("Spec", json("Spec", spec)), side));
  return () => {};
}

function describe({ low, high, log, values }) {
  if (!values) return `${value(low)} to ${value(high)}${log ? ", log" : ""}`;
  const shown = values.length > 20 ? [...values.slice(0, 10), "…", values.at(-1)] : values;
  return shown.map(value).join(", ");
}
