// A card that shows one of the server's views, and keeps it fitted to its room and its theme.

import { Refusal, send, sweepPath } from "../api.js";
import { fill, h } from "../dom.js";
import { isOutage, sleep } from "../live.js";
import { draw, loadPlotly } from "./plotly.js";
import { candidateAddress, problem } from "./widgets.js";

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
  let [shown, drawnWidth, request] = [{}, 0, 0];

  async function drawCharts() {
    const { view, asked } = shown;
    if (!view || signal.aborted) return;
    charts.dataset.layout = view.stacked ? "stack" : view.charts.length > 1 ? "grid" : "single";
    while (charts.children.length > view.charts.length) remove(charts.lastChild);
    while (charts.children.length < view.charts.length)
      charts.append(h("div.chart", { role: "img" }));
    drawnWidth = charts.clientWidth;
    for (const [index, chart] of view.charts.entries()) {
      const target = charts.children[index];
      if (!target || signal.aborted) return;
      target.ariaLabel = [view.title, chart.y.title, chart.x.title].filter(Boolean).join(", ");
      const isNew = !target.on;
      await draw(target, chart, asked);
      if (isNew) target.on("plotly_click", openCandidate);
      if (isNew && view.stacked) target.on("plotly_relayout", () => zoomAlike(target));
    }
  }

  function openCandidate({ points }) {
    const id = points[0].customdata;
    if (id != null) location.hash = candidateAddress(sweep, id);
  }

  function zoomAlike(zoomed) {
    const { range } = zoomed.layout.xaxis;
    for (const other of charts.children) {
      // An update, unlike a relayout, does not come back here.
      if (other !== zoomed) Plotly.update(other, {}, { "xaxis.range": [...range] });
    }
  }

  function remove(chart) {
    Plotly.purge(chart);
    chart.remove();
  }

  async function show(view, asked) {
    shown = { view, asked };
    element.classList.toggle("empty", !view.charts.length);
    if (view.title) fill(title, view.title);
    fill(legend, legendOf(view));
    fill(caption, view.caption);
    fill(
      notes,
      view.notes.map((note) => h("p.notice.warning", {}, note)),
    );
    await drawCharts();
  }

  /** Resolves to the view, unless it was refused or a later request has replaced this one. */
  async function refresh(query = {}) {
    const [mine, asked] = [++request, JSON.stringify(query)];
    const ask = () => send(`${sweepPath(sweep.id)}/views/${name}`, { query, signal });
    const blank = (text) => show({ charts: [], notes: [], caption: text });
    try {
      let [response] = await Promise.all([ask(), loadPlotly()]);
      while (response.status === 202 && mine === request) {
        await blank("A worker is replaying the trial from its seed…");
        await sleep(REPLAY_MS, signal);
        response = await ask();
      }
      const text = await response.text();
      if (mine !== request) return null;
      if (text !== shown.text) await show(JSON.parse(text), asked);
      shown.text = text;
      return shown.view;
    } catch (error) {
      if (!(error instanceof Refusal) || isOutage(error)) throw error;
      await blank("");
      fill(notes, problem(error));
      return null;
    }
  }

  const sizes = new ResizeObserver(() => charts.clientWidth !== drawnWidth && drawCharts());
  sizes.observe(charts);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts, { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    [...charts.children].forEach(remove);
  });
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
