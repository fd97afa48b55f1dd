// The sweeps, and the cluster that runs them.

import { read } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, count, counted, duration, moment, number, percent } from "../format.js";
import { keepFresh } from "../live.js";
import { pager } from "../parts/pager.js";
import {
  card,
  invitation,
  problem,
  progressBar,
  setTitle,
  status,
  sweepName,
  table,
} from "../parts/widgets.js";

const REFRESH_MS = 1500;

const SWEEP_COLUMNS = [
  {
    title: "Sweep",
    cell: (sweep) => h("a.name", { href: `#/sweeps/${sweep.id}` }, sweepName(sweep)),
  },
  { title: "Status", cell: (sweep) => status(sweep.status) },
  {
    title: "Progress",
    cell: (sweep) => h("span.meter", {}, progressBar(sweep), percent(sweep.progress.fraction)),
  },
  { title: "Time", cell: time },
  { title: "Best score", cell: bestScore },
  { title: "Kind", cell: (sweep) => sweep.kind },
  { title: "Created", cell: (sweep) => h("span.soft", {}, moment(sweep.created_at)) },
];

const NODE_COLUMNS = [
  { title: "Node", cell: (node) => [node.host, " ", h("span.soft", {}, node.address)] },
  { title: "Status", cell: (node) => [status(node.status.replace("_", " ")), " ", node.reason] },
  { title: "Busy CPUs", number: true, cell: (node) => `${node.busy_cpus} of ${node.cpus}` },
  { title: "Memory", number: true, cell: (node) => bytes(node.memory_bytes) },
  { title: "Jobs done", number: true, cell: (node) => count(node.jobs_done) },
];

export function homePage(element, signal) {
  setTitle("Sweeps");
  const [list, nodes, pages] = [h("div"), h("div"), pager("Newer", "Older")];

  async function refresh(signal) {
    const [sweeps, cluster] = await Promise.all([
      read("sweeps", { query: pages.query(), signal }),
      read("cluster", { signal }),
    ]);
    pages.show(sweeps);
    fill(
      list,
      h(
        "section.card",
        {},
        sweeps.items.length ? table("Sweeps", SWEEP_COLUMNS, sweeps.items) : welcome(),
      ),
    );
    fill(nodes, clusterCard(cluster));
  }

  const start = h("a.button.primary", { href: "#/new" }, "New sweep");
  element.append(h("header.heading", {}, h("h1", {}, "Sweeps"), start), list, pages.element, nodes);
  keepFresh(refresh, REFRESH_MS, signal, (error) => list.replaceChildren(problem(error)));
}

function time({ status, progress, usage, started_at }) {
  if (progress.seconds_left != null) return `about ${duration(progress.seconds_left)} left`;
  return started_at
    ? `${duration(usage.wall_seconds)}${status === "running" ? " so far" : ""}`
    : "–";
}

function bestScore({ progress, objective, compare }) {
  if (compare) return h("span.soft", {}, "one for each cell");
  return [
    progress.best_is_lower_bound && "≥ ",
    number(progress.best_score),
    " ",
    progress.best_score != null && h("span.soft", {}, objective),
  ];
}

function welcome() {
  const text = "Start from an example, or upload a series and let resweep find a model for it.";
  return invitation("No sweeps yet", text, "Start the first sweep");
}

function clusterCard({ dispatchers, cpus, nodes, sweeps }) {
  const totals = [
    counted(nodes.length, "node"),
    counted(cpus, "CPU"),
    `${sweeps.running ?? 0} running`,
    `${sweeps.queued ?? 0} queued`,
  ];
  const lack = !dispatchers ? "No dispatcher is running" : !cpus && "No worker is ready";
  return card(
    "Cluster",
    h("p.soft", {}, totals.join(" · ")),
    lack && h("p.notice.warning", {}, `${lack}. Sweeps are accepted, and wait.`),
    nodes.length > 0 && table("Nodes", NODE_COLUMNS, nodes),
  );
}
