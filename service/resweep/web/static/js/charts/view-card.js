// A card that shows one of the server's views, with its legend, caption and notes.

import { visit } from "../address.js";
import { isOutage, read, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { sentence, value } from "../format.js";
import { sleep } from "../live.js";
import { candidateAddress, notice, problem, prose, table } from "../parts/widgets.js";
import { chartCanvas } from "./canvas.js";

const REPLAY_MS = 400;

export function viewCard(sweep, name, signal, ...controls) {
  const [title, legend, charts] = [h("h2", {}, sentence(name)), h("ul.legend"), h("div.charts")];
  const [notes, caption] = [h("div.notes"), h("p.caption", {}, "Loading…")];
  const figures = h("div");
  const zoomOut = h("button.link", { hidden: true, onclick: () => zoom(0, {}) }, "Zoom out");
  const head = h("header", {}, title, zoomOut, controls);
  const element = h(
    "section.card.view.empty",
    { "data-view": name },
    head,
    legend,
    charts,
    caption,
    figures,
    notes,
  );
  const canvases = [];
  let [shown, zooms] = [{}, []];

  function drawCharts() {
    const { view } = shown;
    if (!view || signal.aborted) return;
    const stacked = view.stacked && view.charts.length > 1;
    zoomOut.hidden = !zooms.some(({ x, y }) => x || y);
    charts.dataset.layout = stacked ? "stack" : view.charts.length > 1 ? "grid" : "single";
    while (canvases.length > view.charts.length) canvases.pop().remove();
    while (canvases.length < view.charts.length) {
      const index = canvases.length;
      const open = (id) => (location.hash = candidateAddress(sweep, id));
      canvases.push(chartCanvas((ranges) => zoom(index, ranges), open));
      charts.append(canvases[index].element);
    }
    view.charts.forEach((chart, index) =>
      canvases[index].draw(chart, view.title, { zoom: zooms[index] ?? {}, stacked }),
    );
  }

  /** Zoom one chart, and the others along the axis that they share. */
  function zoom(zoomed, ranges) {
    const shared = shown.view.stacked ? "x" : "y";
    const isOut = !ranges.x && !ranges.y;
    zooms = canvases.map((_, index) => {
      const changes = index === zoomed ? ranges : ranges[shared] && { [shared]: ranges[shared] };
      return isOut ? {} : { ...zooms[index], ...changes };
    });
    visit.set(name + shown.asked, zooms);
    drawCharts();
  }

  function show(view, asked) {
    if (asked !== shown.asked) zooms = visit.get(name + asked) ?? [];
    shown = { view, asked };
    element.classList.toggle("empty", !view.charts.length);
    if (view.title) fill(title, view.title);
    fill(legend, legendOf(view));
    fill(caption, prose(view.caption));
    fill(figures, view.table && figuresOf(view));
    fill(notes, notice(view.findings ?? []), notice(view.notes, "warning"));
    drawCharts();
  }

  /** Resolves to the view, or to null if it was refused. `request` aborts only this refresh. */
  async function refresh(query, request) {
    const asked = JSON.stringify(query);
    const ask = () => read(`${sweepPath(sweep.id)}/views/${name}`, { query, signal: request });
    const blank = (text) => show({ charts: [], notes: [], caption: text });
    element.ariaBusy = asked === shown.asked ? null : "true";
    try {
      let view;
      while (!(view = await ask())) {
        blank("A worker is replaying the trial from its seed…");
        await sleep(REPLAY_MS, request);
      }
      if (asked !== shown.asked || JSON.stringify(view) !== JSON.stringify(shown.view))
        show(view, asked);
      return view;
    } catch (error) {
      if (request.aborted) throw error;
      // A chart is never left under other settings than its own.
      if (asked !== shown.asked || !isOutage(error)) {
        blank("");
        fill(notes, problem(error.errors?.[0] ?? error));
      }
      if (isOutage(error)) throw error;
      return null;
    } finally {
      if (!request.aborted) element.ariaBusy = null;
    }
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts, { signal });
  signal.addEventListener("abort", () => canvases.forEach((canvas) => canvas.remove()));
  return { element, refresh };
}

function figuresOf({ title, table: [header, ...rows] }) {
  const column = (name, at) => ({
    title: name,
    number: at > 0,
    cell: (row) => value(row[at] ?? undefined),
  });
  return table(title, header.map(column), rows);
}

function legendOf(view) {
  const named = view.charts.flatMap((chart) => chart.series).filter((series) => series.name);
  const entries = new Map(named.map((series) => [`${series.name} ${series.tone}`, series]));
  return [...entries.values()].map(({ name, mark, tone }) => {
    const swatch = h("span.swatch", { "data-mark": mark, "data-tone": tone });
    return h("li", {}, swatch, name);
  });
}
