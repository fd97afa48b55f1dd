// A view's chart in Chart.js's terms. What is drawn is decided by the server.

import { number } from "../format.js";
import { dateTicks } from "./dates.js";
import { COLOUR_BAR_WIDTH } from "./overlays.js";

const STACKED_AXIS_WIDTH = 68;
/** A label also breaks before a spread. */
const LINE_BREAK = /\n| (?=±)/;
const DATE_WIDTH = 95;

/** `zoom` holds a range for x or y that takes the place of the chart's own. */
export function configure(chart, { colour, font, zoom, stacked }) {
  const datasets = chart.series.map((series) => dataset(series, colour));
  if (chart.cells) datasets.unshift(cellTargets(chart.cells));
  const spreads = chart.series.flatMap((series) => [...(series.low ?? []), ...(series.high ?? [])]);
  const style = { colour, font, grid: !chart.cells };
  const x = axis(chart.x, zoom.x, style);
  const y = axis(chart.y, zoom.y, style);
  const ends = spreads.filter((end) => end != null);
  if (ends.length)
    Object.assign(y, { suggestedMin: Math.min(...ends), suggestedMax: Math.max(...ends) });
  if (stacked) y.afterFit = (scale) => (scale.width = STACKED_AXIS_WIDTH);
  return {
    // Chart.js draws its first dataset on top.
    data: { datasets: datasets.reverse() },
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: {
        autoPadding: false,
        padding: { top: 10, right: chart.cells ? COLOUR_BAR_WIDTH : 10 },
      },
      interaction: { mode: "nearest", intersect: true },
      scales: { x, y },
      plugins: {
        legend: { display: false },
        title: {
          display: Boolean(chart.title),
          text: chart.title,
          color: colour("ink"),
          font: { ...font, weight: "normal" },
          padding: 4,
        },
        tooltip: tooltip(style),
      },
    },
  };
}

function axis(scale, zoomed, { colour, font, grid }) {
  const [min, max] = zoomed ?? scale.range ?? [];
  // A log axis's own ticks may all lie outside the zoom.
  const own = zoomed && scale.log ? null : scale.ticks;
  let labels = new Map();
  return {
    type: scale.log && !(zoomed && max < 10 * min) ? "logarithmic" : "linear",
    display: own?.length !== 0,
    min,
    max,
    offset: false,
    title: { display: Boolean(scale.title), text: scale.title, color: colour("ink"), font },
    grid: {
      display: grid && (scale.log || !own),
      color: colour("grid"),
      drawTicks: false,
      offset: false,
    },
    border: { color: colour("edge") },
    ticks: {
      color: colour("soft"),
      font,
      padding: 6,
      includeBounds: false,
      autoSkip: !own && !scale.dates,
      maxRotation: own ? 60 : 0,
      maxTicksLimit: 8,
      callback: (at) => labels.get(at) ?? number(at, 8),
    },
    afterBuildTicks(built) {
      const most = Math.max(3, built.maxWidth / DATE_WIDTH);
      const given = own ?? (scale.dates && dateTicks(built.min, built.max, most));
      if (!given) return;
      labels = new Map(given.map(({ at, label }) => [at, label.split(LINE_BREAK)]));
      const inside = ({ at }) => at >= built.min && at <= built.max;
      built.ticks = given.filter(inside).map(({ at }) => ({ value: at }));
    },
  };
}

function dataset(series, colour) {
  const color = colour(series.tone);
  return {
    data: series.x.map((x, index) => ({ x, y: series.y[index] })),
    texts: series.text,
    candidates: series.candidates,
    borderColor: color,
    backgroundColor: color,
    borderWidth: 0,
    borderJoinStyle: "round",
    pointRadius: 0,
    pointHoverRadius: 4,
    pointHitRadius: 4,
    ...look(series, color),
  };
}

/** Stars and labels are drawn as overlays. */
function look({ mark, thin }, color) {
  switch (mark) {
    case "points":
      return { pointRadius: thin ? 2 : 3.5, backgroundColor: `${color}${thin ? "aa" : "dd"}` };
    case "crosses":
      return { pointStyle: "crossRot", pointRadius: 4, pointHoverRadius: 6, borderWidth: 1.5 };
    case "star":
      return { pointHitRadius: 9, pointHoverRadius: 0 };
    case "line":
      return { showLine: true, borderWidth: thin ? 1 : 1.6 };
    case "steps":
      return { showLine: true, borderWidth: 1.6, stepped: "before", pointHitRadius: 0 };
    case "curve":
      return thin
        ? { showLine: true, borderWidth: 1, borderColor: `${color}99` }
        : { showLine: true, borderWidth: 2, pointRadius: 2.5 };
    case "bars":
      return { type: "bar", indexAxis: "y", grouped: false, maxBarThickness: 26, borderRadius: 3 };
    case "columns":
      return { type: "bar", grouped: false, barThickness: 40, borderRadius: 3 };
    case "labels":
      return { pointRadius: 2, pointHitRadius: 0 };
  }
}

/** Invisible points in the cells, which give them their tooltips. */
function cellTargets({ x_edges, y_edges, text }) {
  const middle = (edges, index) => (edges[index] + edges[index + 1]) / 2;
  const cells = text.flatMap((texts, row) =>
    texts.map((each, column) => ({
      x: middle(x_edges, column),
      y: middle(y_edges, row),
      text: each,
    })),
  );
  const data = cells.filter((cell) => cell.text);
  return {
    data,
    texts: data.map((cell) => cell.text),
    pointRadius: 0,
    pointHoverRadius: 0,
    pointHitRadius: 240 / x_edges.length,
  };
}

function tooltip({ colour, font }) {
  const label = ({ dataset, dataIndex, parsed }) =>
    dataset.texts?.[dataIndex]?.split("\n") ?? `${number(parsed.x)}, ${number(parsed.y)}`;
  return {
    // Of marks on one spot, only the topmost shows its tooltip.
    filter: (_, index) => index === 0,
    callbacks: { title: () => "", label },
    displayColors: false,
    backgroundColor: colour("card"),
    borderColor: colour("soft"),
    borderWidth: 1,
    bodyColor: colour("ink"),
    bodyFont: font,
    padding: 8,
  };
}
