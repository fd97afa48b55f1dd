// The table of candidates: sorted, filtered and paged by the server.

import { download, read, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number, sentence, value } from "../format.js";
import { action, candidateAddress, choice, status, table } from "../parts/widgets.js";

const PAGE = 25;
const ORDERS = ["ascending", "descending"];
const STATUSES = ["completed", "running", "queued", "discarded", "diverged", "failed", "cancelled"];

export function candidatesTab(element, sweep, signal) {
  const path = sweepPath(sweep.id);
  const query = { sort: "rank", limit: PAGE };
  const [rows, failures, place] = [h("div"), h("div.notes"), h("span.soft")];
  const fault = h("p.fault", { id: "filter-error", role: "alert" });
  let [cursors, next, request] = [[null], null, 0];

  function change(changes) {
    Object.assign(query, changes);
    cursors = [null];
    refresh();
  }

  const turn = (label, move) => h("button", { onclick: () => (move(), refresh()) }, label);
  const earlier = turn("Previous", () => cursors.length > 1 && cursors.pop());
  const later = turn("Next", () => next && next !== cursors.at(-1) && cursors.push(next));
  const filter = h("input", {
    type: "search",
    placeholder: `${Object.keys(sweep.axes)[0] ?? "score"}>0.5, round=1`,
    "aria-describedby": fault.id,
    onchange: () => change({ where: filter.value.split(",").map((each) => each.trim()) }),
  });
  const statuses = [["", "any"], ...STATUSES.map((name) => [name, name])];
  const save = (label, file) =>
    action("button", label, () => download(`${path}/${file}`), failures);

  function column(title, key, cell, isNumber = true) {
    const [first, second] =
      key === "rank" && sweep.direction === "max" ? ORDERS.toReversed() : ORDERS;
    const sorted = { [key]: first, [`-${key}`]: second }[query.sort];
    const onclick = () => change({ sort: query.sort === key ? `-${key}` : key });
    return {
      title: key ? h("button.sort", { onclick }, title) : title,
      cell,
      number: isNumber,
      sorted,
    };
  }

  function columns() {
    const { objective, axes, progress } = sweep;
    const canSort = (axis) => !axis.values?.some((each) => each && typeof each === "object");
    return [
      column("Candidate", "id", (row) =>
        h("a", { href: candidateAddress(sweep, row.id) }, String(row.id)),
      ),
      column(objective, "rank", (row) =>
        h(row.stage < progress.stages ? "span.partial" : "strong", {}, number(row.score)),
      ),
      column("± sd", null, (row) => h("span.soft", {}, number(row.metrics[objective]?.sd))),
      progress.stages > 1 &&
        column("Stage", "stage", (row) => `${row.stage} of ${progress.stages}`),
      column("Status", null, (row) => h("span", { title: row.reason }, status(row.status)), false),
      progress.rounds > 1 && column("Round", "round", (row) => row.round),
      ...Object.entries(axes).map(([name, axis]) =>
        column(name, canSort(axis) && `params.${name}`, (row) => value(row.params[name])),
      ),
    ].filter(Boolean);
  }

  async function refresh() {
    const mine = ++request;
    try {
      const page = await read(`${path}/candidates`, {
        query: { ...query, cursor: cursors.at(-1) },
        signal,
      });
      if (mine === request) show(page);
    } catch (error) {
      if (signal.aborted) return;
      fill(fault, sentence(error.errors?.[0]?.message ?? error.message));
    }
  }

  function show({ items, next: cursor }) {
    next = cursor;
    earlier.ariaDisabled = String(cursors.length === 1);
    later.ariaDisabled = String(!next);
    const first = (cursors.length - 1) * PAGE;
    fill(fault);
    fill(
      place,
      items.length
        ? `${count(first + 1)} to ${count(first + items.length)}`
        : "No candidate to show",
    );
    fill(rows, table("Candidates", columns(), items));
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
        choice("Status", statuses, "", (name) => change({ status: name })),
        h("label.choice.wide", {}, h("span", {}, "Filter"), filter),
        h(
          "div.buttons",
          {},
          save("Download CSV", "results.csv"),
          save("Download Parquet", "results.parquet"),
        ),
      ),
      fault,
      failures,
      rows,
      h(
        "div.pager",
        {},
        sweep.progress.stages > 1 && h("p.caption", {}, hint),
        place,
        earlier,
        later,
      ),
    ),
  );
  return refresh;
}
