// The overview tab: the progress of the search, and its best result.

import { setting } from "../address.js";
import { readBest } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { hasEnded } from "../live.js";
import { viewCard } from "../charts/view-card.js";
import {
  candidateAddress,
  card,
  facts,
  parameterList,
  settingChoice,
  table,
} from "../parts/widgets.js";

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
  const paths = Object.keys(sweep.axes).map((path) => [path, path]);
  const along = settingChoice("Along", "along", [["", "automatic"], ...paths]);
  const view = (isShown, name, ...controls) => isShown && viewCard(sweep, name, signal, controls);
  const curves = view(isGrid, "curves", paths.length > 1 && along);
  const search = [view(sweep.has_winner, "progress"), view(isStaged, "stages")];
  const winner = view(sweep.has_winner, "winner");
  const confusion = view(sweep.has_winner && sweep.kind === "classification", "confusion");
  const fit = view(sweep.has_winner && sweep.kind === "regression", "trace");
  const [best, stages] = [h("section.card"), h("div")];
  const result = confusion ? [confusion, winner, best] : [winner && best, winner, fit];
  const searchCards = [curves, ...search];
  // Once there is a winner it comes first, unless the grid itself is the result.
  const isDone = sweep.status === "succeeded" && (!isGrid || sweep.data);
  const cards = isDone ? [...result, ...searchCards] : [...searchCards, ...result];
  element.append(
    h(
      "div.columns",
      {},
      cards.map((each) => each.element ?? each),
    ),
    stages,
  );

  return async (latest, signal) => {
    if (isStaged && latest.stages.length)
      fill(stages, card("Stages", table("Stages", STAGE_COLUMNS, latest.stages)));
    const isTested = latest.has_model && latest.resolved_spec.confirm;
    if (fit) fit.element.hidden = !isTested;
    await Promise.all([
      curves && curves.refresh({ parameter: setting("along") }, signal),
      ...[...search, winner, confusion].map((each) => each && each.refresh({}, signal)),
      fit && isTested && fit.refresh({ part: "test" }, signal),
      winner && describeBest(latest, signal).then((content) => fill(best, content)),
    ]);
  };
}

async function describeBest(sweep, signal) {
  const hasSucceeded = sweep.status === "succeeded";
  const title = h(
    "h2",
    {},
    hasSucceeded ? "Winner" : hasEnded(sweep) ? "Best candidate" : "Best so far",
  );
  const none = [
    title,
    h("p.nothing", {}, hasSucceeded ? "There is none." : "No candidate is completed."),
  ];
  const best = await readBest(sweep, signal);
  if (!best) return none;
  const { candidate, confirm_score, test } = best;
  const tested = test?.[sweep.objective]?.[sweep.resolved_spec.aggregate];
  const scores = [
    [`${sweep.objective} in the search`, candidate.score, candidate.metrics],
    [`${sweep.objective} on new seeds`, confirm_score, candidate.metrics],
    [`${sweep.objective} on test data`, tested, test],
  ];
  const bound = (metrics) =>
    sweep.objective === "valid_time" && metrics.valid_to_end?.mean ? "at least " : "";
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
        .map(([name, score, metrics]) => [name, h("strong", {}, bound(metrics) + number(score))]),
    ),
    parameterList(candidate.params),
  ];
}
