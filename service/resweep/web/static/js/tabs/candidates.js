// The table of candidates: sorted, filtered and paged by the server.

import { change, setting } from "../address.js";
import { download, isOutage, read, readBest, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { number, value } from "../format.js";
import { pager } from "../parts/pager.js";
import { action, candidateAddress, choice, problem, status, table } from "../parts/widgets.js";

const ORDERS = ["ascending", "descending"];
const STATUSES = ["completed", "running", "queued", "discarded", "diverged", "failed", "cancelled"];

export function candidatesTab(element, sweep) {
  const path = sweepPath(sweep.id);
  const [rows, failures, pages] = [h("div"), h("div.notes"), pager("Previous", "Next")];
  const restart = (changes) => change({ ...changes, cursor: [] });
  const sort = () => setting("sort") || "rank";
  const selection = () => ({
    status: setting("status"),
    where: setting("where")
      .split(",")
      .map((each) => each.trim()),
    sort: sort(),
  });
  let [shownAddress, cells] = [];

  const filter = h("input", {
    type: "search",
    value: setting("where"),
    placeholder: `${sweep.objective}${sweep.direction === "min" ? "<" : ">"}0.5, round=1`,
    onchange: () => restart({ where: filter.value }),
  });
  const statuses = [["", "any"], ...STATUSES.map((name) => [name, name])];
  const save = (label, file) =>
    action("button", label, () => download(`${path}/${file}`, { query: selection() }), failures);

  function column(title, key, cell, isNumber = true) {
    const [first, second] =
      key === "rank" && sweep.direction === "max" ? ORDERS.toReversed() : ORDERS;
    const sorted = { [key]: first, [`-${key}`]: second }[sort()];
    const onclick = () => restart({ sort: sort() === key ? `-${key}` : key });
    return {
      title: key ? h("button.sort", { onclick }, title) : title,
      cell,
      number: isNumber,
      sorted,
    };
  }

  function columns(best) {
    const winnerOf = ({ cell }) =>
      cells
        ? cells[cell].status === "succeeded" && cells[cell].best?.candidate.id
        : best?.candidate?.id;
    const { objective, axes, progress, compare } = sweep;
    const compared = Object.entries(compare ?? {}).map(([name, values]) => [name, { values }]);
    const canSort = (axis) => !axis.values?.some((each) => each && typeof each === "object");
    return [
      compare && column("Cell", "cell", (row) => row.cell, false),
      column(
        "Candidate",
        "id",
        (row) => [
          h("a", { href: candidateAddress(cells?.[row.cell] ?? sweep, row.id) }, String(row.id)),
          row.id === winnerOf(row) && [" ", status("winner")],
        ],
        false,
      ),
      column(objective, "rank", (row) =>
        h(row.stage < progress.stages ? "span.partial" : "strong", {}, number(row.score)),
      ),
      column("± sd", null, (row) => h("span.soft", {}, number(row.metrics[objective]?.sd))),
      progress.stages > 1 &&
        column("Stage", "stage", (row) => `${row.stage} of ${progress.stages}`),
      column("Status", null, (row) => h("span", { title: row.reason }, status(row.status)), false),
      progress.rounds > 1 && column("Round", "round", (row) => row.round),
      ...[...compared, ...Object.entries(axes)].map(([name, axis]) =>
        column(name.replace(/\.(?=[^.]*$)/, ".\n"), canSort(axis) && `params.${name}`, (row) =>
          value(row.params[name]),
        ),
      ),
    ].filter(Boolean);
  }

  async function refresh(latest, signal) {
    try {
      if (sweep.compare) ({ cells } = await read(`${path}/cells`, { signal }));
      const [page, best] = await Promise.all([
        read(`${path}/candidates`, { query: { ...selection(), ...pages.query() }, signal }),
        latest.status === "succeeded" && readBest(latest, signal),
      ]);
      pages.show(page);
      // Patching the table keeps the listeners of its headings, which never change their places.
      fill(
        rows,
        table("Candidates", columns(best), page.items),
        !page.items.length && h("p.nothing", {}, "No candidate to show."),
      );
      shownAddress = location.hash;
    } catch (error) {
      if (signal.aborted) throw error;
      // Rows are never left under other settings than their own.
      if (shownAddress !== location.hash || !isOutage(error)) {
        fill(rows, problem(error.errors?.[0] ?? error));
        pages.element.hidden = true;
      }
      if (isOutage(error)) throw error;
    }
  }

  const hint =
    "Candidates rank by the stage they reached, then by score. A score in italics was cut short.";
  element.append(
    h(
      "section.card",
      {},
      h(
        "div.toolbar",
        {},
        choice("Status", statuses, setting("status"), (name) => restart({ status: name })),
        h("label.choice.wide", {}, h("span", {}, "Filter"), filter),
        h(
          "div.buttons",
          {},
          save("Download CSV", "results.csv"),
          save("Download Parquet", "results.parquet"),
        ),
      ),
      failures,
      rows,
      h("footer", {}, h("p.caption", {}, sweep.progress.stages > 1 && hint), pages.element),
    ),
  );
  return refresh;
}
