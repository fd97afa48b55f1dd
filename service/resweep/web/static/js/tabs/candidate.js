// One candidate: its parameters, its metrics and its trace.

import { setting } from "../address.js";
import { read, readBest, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { number, sentence } from "../format.js";
import { viewCard } from "../charts/view-card.js";
import {
  card,
  facts,
  parameterList,
  prose,
  settingChoice,
  status,
  table,
} from "../parts/widgets.js";

const MAX_TRIALS = 100;

const METRIC_COLUMNS = [
  { title: "Metric", cell: ([name]) => name },
  ...[
    ["Mean", "mean"],
    ["Median", "median"],
    ["sd", "sd"],
    ["Seeds", "n"],
  ].map(([title, key]) => ({ title, number: true, cell: ([, summary]) => number(summary[key]) })),
];

export function candidateTab(element, sweep, signal, id) {
  const path = sweepPath(sweep.id);
  const [heading, details, controls] = [h("div"), h("div.details"), h("div.toolbar")];
  const trace = viewCard(sweep, "trace", signal, controls);
  let traced;
  element.append(heading, trace.element, details);

  return async (latest, signal) => {
    const candidate = await read(`${path}/candidates/${encodeURIComponent(id)}`, { signal });
    const best = latest.status === "succeeded" && (await readBest(latest, signal));
    const isWinner = best?.candidate?.id === candidate.id;
    fill(
      heading,
      h(
        "h2.candidate",
        {},
        `Candidate ${candidate.id}`,
        status(candidate.status),
        isWinner && status("winner"),
      ),
      candidate.reason && h("p.soft", {}, prose(`${sentence(candidate.reason)}.`)),
    );
    fill(
      details,
      parametersCard(latest, candidate),
      metricsCards(latest, candidate, isWinner && best.test),
    );
    const trials = Array.from({ length: Math.min(latest.seeds, MAX_TRIALS) }, (_, each) => [
      each,
      String(each),
    ]);
    const parts = ["validation", "test"].map((part) => [part, part]);
    fill(
      controls,
      settingChoice("Trial", "trial", [["", "best"], ...trials]),
      isWinner && best.test && settingChoice("Data", "part", parts),
    );
    trace.element.hidden = candidate.stage === 0;
    const query = { candidate: id, trial: setting("trial"), part: setting("part") };
    // A replay takes as long as the trial did, so it is asked for only when it would differ.
    const wanted = JSON.stringify([query, candidate.stage]);
    if (trace.element.hidden || wanted === traced) return;
    traced = null;
    await trace.refresh(query, signal);
    traced = wanted;
  };
}

function parametersCard({ progress }, { params, round, stage_scores }) {
  const scores = stage_scores.map((score, index) => [
    `score after stage ${index + 1}`,
    number(score),
  ]);
  return card(
    "Parameters",
    parameterList(params),
    facts([["round", String(round)], ...(progress.stages > 1 ? scores : [])]),
  );
}

function metricsCards({ progress }, { metrics, stage }, test) {
  const partial = stage < progress.stages ? `, after stage ${stage} of ${progress.stages}` : "";
  return [
    metricsCard(`Validation metrics${partial}`, metrics),
    test && metricsCard("Test metrics", test),
  ];
}

function metricsCard(title, summaries) {
  const rows = Object.entries(summaries).filter(([, summary]) => summary.n > 0);
  return card(
    title,
    rows.length ? table(title, METRIC_COLUMNS, rows) : h("p.nothing", {}, "There are none."),
  );
}
