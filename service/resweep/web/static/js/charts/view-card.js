// A card that shows one of the server's views, with its legend, caption and notes.

import { Refusal, send, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { isOutage, sleep } from "../live.js";
import { candidateAddress, problem } from "../parts/widgets.js";
import { chartCanvas } from "./canvas.js";

const REPLAY_MS = 400;

export function viewCard(sweep, name, signal, ...controls) {
  const [title, legend, charts] = [h("h2"), h("ul.legend"), h("div.charts")];
  const [notes, caption] = [h("div.notes"), h("p.caption", {}, "Loading…")];
  const head = h("header", {}, title, controls);
  const element = h(
    "section.card.view.empty",
    { "data-view": name },
    head,
    legend,
    charts,
    caption,
    notes,
  );
  const canvases = [];
  let [shown, zooms, request] = [{}, [], 0];

  function drawCharts() {
    const { view } = shown;
    if (!view || signal.aborted) return;
    const { stacked } = view;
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
    drawCharts();
  }

  function show(view, asked) {
    if (asked !== shown.asked) zooms = [];
    shown = { view, asked };
    element.classList.toggle("empty", !view.charts.length);
    if (view.title) fill(title, view.title);
    fill(legend, legendOf(view));
    fill(caption, view.caption);
    fill(
      notes,
      view.notes.map((note) => h("p.notice.warning", {}, note)),
    );
    drawCharts();
  }

  /** Resolves to the view, unless it was refused or a later request has replaced this one. */
  async function refresh(query = {}) {
    const [mine, asked] = [++request, JSON.stringify(query)];
    const ask = () => send(`${sweepPath(sweep.id)}/views/${name}`, { query, signal });
    const blank = (text) => show({ charts: [], notes: [], caption: text });
    try {
      let response = await ask();
      while (response.status === 202 && mine === request) {
        blank("A worker is replaying the trial from its seed…");
        await sleep(REPLAY_MS, signal);
        response = await ask();
      }
      const text = await response.text();
      if (mine !== request) return null;
      if (text !== shown.text) show(JSON.parse(text), asked);
      shown.text = text;
      return shown.view;
    } catch (error) {
      if (!(error instanceof Refusal) || isOutage(error)) throw error;
      blank("");
      fill(notes, problem(error));
      return null;
    }
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts, { signal });
  signal.addEventListener("abort", () => canvases.forEach((canvas) => canvas.remove()));
  return { element, refresh };
}

function legendOf(view) {
  const named = view.charts.flatMap((chart) => chart.series).filter((series) => series.name);
  const entries = new Map(named.map((series) => [`${series.name} ${series.tone}`, series]));
  return [...entries.values()].map(({ name, mark, tone }) => {
    const swatch = h("span.swatch", { "data-mark": mark, "data-tone": tone });
    return h("li", {}, swatch, name);
  });
}
