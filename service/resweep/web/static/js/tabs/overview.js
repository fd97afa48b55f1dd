// The overview tab: the progress of the search, and its best result.

import { read, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number, value } from "../format.js";
import { viewCard } from "../charts/view-card.js";
import { candidateAddress, card, choice, facts, table } from "../parts/widgets.js";

const STAGE_COLUMNS = [
  ["Round", (row) => row.round],
  ["Stage", (row) => row.stage],
  ["Candidates", (row) => count(row.candidates)],
  ["Kept", (row) => number(row.kept)],
  ["Worst score kept", (row) => number(row.cut)],
  ["Rank correlation with the stage before", (row) => row.rank_correlation?.toFixed(2) ?? "–"],
].map(([title, cell]) => ({ title, cell, number: true }));

export function overviewTab(element, sweep, signal) {
  const axes = Object.values(sweep.axes);
  const isGrid = axes.length > 0 && axes.every((axis) => axis.values);
  const isStaged = sweep.progress.stages > 1;
  const curves = isGrid && curvesCard(sweep, signal);
  const hasClasses = sweep.has_winner && sweep.kind === "classification";
  const names = [sweep.has_winner && "progress", isStaged && "stages", hasClasses && "confusion"];
  const views = [curves, ...names.map((name) => name && viewCard(sweep, name, signal))].filter(
    Boolean,
  );
  const winner = sweep.has_winner && viewCard(sweep, "winner", signal);
  const [best, stages] = [h("section.card"), h("div.stages")];
  element.append(
    h(
      "div.columns",
      {},
      views.map((view) => view.element),
    ),
    winner ? h("div.columns", {}, best, winner.element) : "",
    stages,
  );

  return async (latest) => {
    if (isStaged && latest.stages.length)
      fill(stages, card("Stages", table("Stages", STAGE_COLUMNS, latest.stages)));
    await Promise.all([
      ...views.map((view) => view.refresh()),
      winner && winner.refresh(),
      winner && describeBest(latest, signal).then((content) => fill(best, content)),
    ]);
  };
}

function curvesCard(sweep, signal) {
  const paths = Object.keys(sweep.axes).map((path) => [path, path]);
  const options = {};
  const along = choice("Along", [["", "automatic"], ...paths], "", (path) => {
    options.parameter = path;
    // An outage is reported by the page's own refresh.
    view.refresh(options).catch(() => {});
  });
  const view = viewCard(sweep, "curves", signal, paths.length > 1 && along);
  return { element: view.element, refresh: () => view.refresh(options) };
}

async function describeBest(sweep, signal) {
  const hasSucceeded = sweep.status === "succeeded";
  const title = h("h2", {}, hasSucceeded ? "Winner" : "Best so far");
  const none = [
    title,
    h("p.nothing", {}, hasSucceeded ? "There is none." : "No candidate is completed."),
  ];
  if (sweep.progress.best_score == null) return none;
  const best = await read(`${sweepPath(sweep.id)}/best`, { signal }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!best) return none;
  const { candidate, confirm_score, test } = best;
  const scores = [
    [`${sweep.objective} in the search`, candidate.score],
    [`${sweep.objective} on new seeds`, confirm_score],
    [`${sweep.objective} on test data`, test?.[sweep.objective]?.[sweep.resolved_spec.aggregate]],
  ];
  const open = h(
    "a",
    { href: candidateAddress(sweep, candidate.id) },
    `Open candidate ${candidate.id}`,
  );
  return [
    h("header", {}, title, open),
    facts(
      scores
        .filter(([, score]) => score != null)
        .map(([name, score]) => [name, h("strong", {}, number(score))]),
    ),
    facts(Object.entries(candidate.params).map(([path, given]) => [path, value(given)])),
  ];
}
