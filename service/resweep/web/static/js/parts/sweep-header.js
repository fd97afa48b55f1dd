// A sweep's name, state and figures, and its buttons.

import { download, read, send, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, duration, moment, number, percent, sentence } from "../format.js";
import { hasEnded } from "../live.js";
import { action, notice, progressBar, status, sweepName } from "./widgets.js";

export function sweepHeader(first, onChange) {
  const path = sweepPath(first.id);
  const [title, tiles, notices, failures] = [
    h("div.title"),
    h("div.tiles"),
    h("div.notes"),
    h("div.notes"),
  ];
  let latest = first;

  const steer = async (verb) => onChange(await read(`${path}/${verb}`, { method: "POST" }));
  const button = (label, work, tag = "button") => action(tag, label, work, failures);
  const pause = button("Pause", () => steer(latest.status === "paused" ? "resume" : "pause"));
  const cancel = button(
    "Cancel",
    async () => {
      if (confirm("Cancel this sweep for good? Its finished results stay.")) await steer("cancel");
    },
    "button.danger",
  );
  const model = button("Download model", () => download(`${path}/model`));
  const extend = h("a.button", { href: `#/sweeps/${first.id}/extend` }, "Extend");
  const remove = button(
    "Delete",
    async () => {
      if (!confirm("Delete this sweep, with its results and its model?")) return;
      await send(path, { method: "DELETE" });
      location.hash = "#/";
    },
    "button.danger",
  );

  function update(sweep) {
    latest = sweep;
    pause.hidden = cancel.hidden = hasEnded(sweep);
    extend.hidden = !hasEnded(sweep) || sweep.kind === "function";
    remove.hidden = sweep.status === "running" || Boolean(sweep.cell_of);
    model.hidden = !sweep.has_model;
    fill(pause, sweep.status === "paused" ? "Resume" : "Pause");
    fill(
      title,
      h("h1", {}, sweepName(sweep)),
      h(
        "p.soft",
        {},
        h("span", { role: "status" }, status(sweep.status)),
        ` ${sweep.kind} · ${sweep.id} · `,
        h("time", {}, moment(sweep.created_at)),
        origin("a cell of", sweep.cell_of),
        origin("extends", sweep.extends),
      ),
    );
    fill(
      tiles,
      progressTile(sweep),
      sweep.has_winner && scoreTile(sweep),
      sweep.compare && countsTile("Cells", sweep.progress.cells),
      countsTile("Candidates", sweep.progress.candidates),
      usageTile(sweep),
    );
    fill(
      notices,
      sweep.error && notice(`The sweep failed. ${sentence(sweep.error)}`, "bad"),
      sweep.note !== sweep.error && sweep.note && notice(sentence(sweep.note)),
      sweep.status === "queued" && notice("This sweep waits for a worker."),
      notice(sweep.warnings, "warning"),
    );
  }

  const buttons = h("div.buttons", {}, pause, cancel, model, extend, remove);
  return { elements: [h("header.heading", {}, title, buttons), failures, notices, tiles], update };
}

const origin = (words, id) => id && [` · ${words} `, h("a", { href: `#/sweeps/${id}` }, id)];

function tile(label, figure, detail, ...more) {
  return h(
    "div.card.tile",
    {},
    h("span.soft", {}, label),
    h("strong", {}, figure),
    more,
    h("span.soft", {}, detail),
  );
}

function progressTile(sweep) {
  const { fraction, seconds_left, phase, round, rounds, stage, stages } = sweep.progress;
  const search = [
    rounds > 1 && `round ${round} of ${rounds}`,
    stages > 1 && `stage ${stage} of ${stages}`,
  ];
  const place =
    { search, confirm: ["confirming the finalists"], final: ["finishing the winner"] }[phase] ?? [];
  const time =
    seconds_left == null
      ? `ran for ${duration(sweep.usage.wall_seconds)}`
      : `about ${duration(seconds_left)} left`;
  const lack = sweep.progress.is_interrupted && "interrupted: no dispatcher is running it";
  const detail = hasEnded(sweep) ? sweep.status : lack || place.filter(Boolean).join(" · ");
  return tile(
    "Progress",
    [percent(fraction), " ", h("small.soft", {}, time)],
    sentence(detail),
    progressBar(sweep),
  );
}

function scoreTile({ objective, direction, progress }) {
  if (progress.best_score == null)
    return tile(`Best ${objective}`, number(null), "No candidate is completed");
  const better = direction === "min" ? "lower" : "higher";
  return tile(
    `Best ${objective}`,
    [progress.best_is_lower_bound && "≥ ", number(progress.best_score)],
    `In the search; ${better} is better`,
  );
}

function countsTile(label, byStatus) {
  const counts = Object.entries(byStatus).filter(([, each]) => each > 0);
  const total = counts.reduce((sum, [, each]) => sum + each, 0);
  const detail = counts.map(([name, each]) => `${count(each)}\u00a0${name}`).join(" · ");
  return tile(label, count(total), detail || "None drawn yet");
}

function usageTile({ usage, training_unit, saving }) {
  const efficiency = `Parallel efficiency ${percent(usage.parallel_efficiency)}`;
  if (saving)
    return tile(
      "Discarding",
      [`${saving.toFixed(1)}× `, h("small.soft", {}, "less training")],
      efficiency,
    );
  if (!training_unit)
    return tile("Time in the function", `${count(Math.round(usage.busy_seconds))} s`, efficiency);
  return tile(
    `Training ${training_unit}`,
    usage.train_steps.toLocaleString("en", { notation: "compact" }),
    efficiency,
  );
}
