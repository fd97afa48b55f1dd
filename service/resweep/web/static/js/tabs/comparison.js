// The overview of a comparison: the figure and the table of its cells.

import { setting } from "../address.js";
import { download, read, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { viewCard } from "../charts/view-card.js";
import { action, prose, settingChoice, status, table } from "../parts/widgets.js";

const FORMATS = { csv: "CSV", md: "Markdown", tex: "LaTeX" };

export function comparisonTab(element, sweep, signal) {
  const path = sweepPath(sweep.id);
  const listed = (names, prefix = "") => Object.keys(names).map((name) => [name, prefix + name]);
  const along = settingChoice("Along", "along", [["", "automatic"], ...listed(sweep.compare)]);
  const up = settingChoice("Show", "up", [["", "the score"], ...listed(sweep.axes, "best ")]);
  const figure = viewCard(
    sweep,
    "cells",
    signal,
    Object.keys(sweep.compare).length > 1 && along,
    up,
  );
  const [rows, caption, failures] = [h("div"), h("p.caption"), h("div.notes")];
  const metric = () => ({ metric: setting("metric") });
  const downloads = Object.entries(FORMATS).map(([format, name]) => {
    const save = () => download(`${path}/cells.${format}`, { query: metric() });
    return action("button", `Download ${name}`, save, failures);
  });
  const header = h("header", {}, h("h2", {}, "Cells"), h("div.buttons", {}, downloads));
  element.append(
    h("div.toolbar", {}, settingChoice("Metric", "metric", listed(sweep.metrics), sweep.objective)),
    figure.element,
    h("section.card", {}, header, failures, rows, caption),
  );

  let shownMetric;

  async function refreshTable(signal) {
    if (shownMetric !== setting("metric")) fill(rows);
    shownMetric = setting("metric");
    const {
      cells,
      table: [titles, ...texts],
      caption: source,
    } = await read(`${path}/cells`, { query: metric(), signal });
    const columns = [
      { title: "Cell", cell: (at) => h("a", { href: `#/sweeps/${cells[at].id}` }, String(at)) },
      ...titles.map((title, column) => ({ title, number: true, cell: (at) => texts[at][column] })),
      {
        title: "Status",
        cell: (at) => h("span", { title: cells[at].note }, status(cells[at].status)),
      },
    ];
    fill(rows, table("Cells", columns, [...cells.keys()]));
    fill(caption, prose(source));
  }

  return (_, signal) =>
    Promise.all([
      figure.refresh({ ...metric(), parameter: [setting("along"), setting("up")] }, signal),
      refreshTable(signal),
    ]);
}
