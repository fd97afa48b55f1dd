// Draws a view's chart with Plotly. What is drawn is decided by the server.

import { h } from "../dom.js";

const CONFIG = { displayModeBar: false, typesetMath: false, showTips: false };
let loading;

/** Only pages with charts pay for the library. */
export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new TypeError("the chart library did not load"));
    };
    document.head.append(
      h("script", { src: "libraries/plotly/plotly.min.js", onload: resolve, onerror }),
    );
  });
  return loading;
}

/** The reader's zoom is kept for as long as `revision` stays the same. */
export function draw(element, chart, revision) {
  const style = getComputedStyle(element);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const data = chart.series.flatMap((series) => traces(series, colour));
  if (chart.cells) data.unshift(heatmap(chart.cells));
  const layout = {
    uirevision: revision,
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 56, r: 12, t: chart.title ? 28 : 8, b: chart.x.title ? 44 : 24 },
    title: { text: plain(chart.title), font: { size: 13 }, x: 0.5 },
    font: { family: style.fontFamily, size: 12, color: colour("soft") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("card"),
      bordercolor: colour("edge"),
      font: { color: colour("ink") },
      align: "left",
    },
    // On a touch screen, dragging scrolls the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: axis(chart.x, colour, !chart.cells),
    yaxis: axis(chart.y, colour, !chart.cells),
  };
  return Plotly.react(element, data, layout, CONFIG);
}

/** Plotly reads some HTML in every label. */
function plain(text) {
  return text
    ?.replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll("\n", "<br>");
}

function ticks(scale) {
  if (!scale.ticks) return {};
  return {
    tickmode: "array",
    tickvals: scale.ticks.map(({ at }) => at),
    ticktext: scale.ticks.map(({ label }) => plain(label)),
  };
}

function axis(scale, colour, grid) {
  const bare = scale.ticks?.length === 0;
  return {
    type: scale.log ? "log" : "linear",
    title: { text: plain(scale.title), standoff: 8, font: { size: 12, color: colour("ink") } },
    ...(scale.range && { range: scale.range.map((end) => (scale.log ? Math.log10(end) : end)) }),
    ...ticks(scale),
    automargin: true,
    exponentformat: "e",
    ticks: "",
    nticks: 8,
    ticklabelstandoff: 4,
    showgrid: grid && (scale.log || !scale.ticks),
    gridcolor: colour("grid"),
    showline: !bare,
    linecolor: colour("edge"),
    zeroline: false,
  };
}

function traces(series, colour) {
  const color = colour(series.tone);
  const trace = {
    x: series.x,
    y: series.y,
    customdata: series.candidates ?? undefined,
    hovertext: series.text?.map(plain),
    hoverinfo: series.text ? "text" : "x+y",
    ...look(series, color, colour),
  };
  if (!series.low) return [trace];
  if (series.mark === "line") return [band(series, color), trace];
  const array = series.high.map((high, index) => high && high - series.y[index]);
  const arrayminus = series.low.map((low, index) => low && series.y[index] - low);
  const bars =
    series.mark === "columns"
      ? { color: colour("ink"), width: 5 }
      : { color: `${color}88`, width: 0 };
  return [{ ...trace, error_y: { array, arrayminus, thickness: 1.2, ...bars } }];
}

function look({ mark, thin, text }, color, colour) {
  const line = { color, width: thin ? 1 : 2 };
  const labels = {
    text: text?.map(plain),
    textfont: { color: colour("ink"), size: 11 },
    hoverinfo: "skip",
  };
  switch (mark) {
    case "points":
      return { mode: "markers", marker: { color, size: thin ? 4 : 7, opacity: thin ? 0.6 : 0.85 } };
    case "crosses":
      return {
        mode: "markers",
        marker: { symbol: "x-thin", size: 6, line: { color, width: 1.5 } },
      };
    case "star":
      return {
        mode: "markers",
        cliponaxis: false,
        marker: { symbol: "star", color, size: 15, line: { color: "#1a2130", width: 1 } },
      };
    case "line":
      return { mode: "lines", line: { color, width: thin ? 1 : 1.6 } };
    case "steps":
      return { mode: "lines", line: { ...line, width: 1.6, shape: "hv" }, hoverinfo: "skip" };
    case "curve":
      return thin
        ? { mode: "lines", line: { ...line, color: `${color}99` } }
        : { mode: "lines+markers", line, marker: { color, size: 6 } };
    case "bars":
      return {
        type: "bar",
        orientation: "h",
        width: 0.6,
        marker: { color },
        textposition: "outside",
        ...labels,
      };
    case "columns":
      return { type: "bar", width: 0.5, marker: { color }, hoverinfo: "y" };
    case "labels":
      labels.textfont.shadow = Array(4)
        .fill(`0 0 3px ${colour("card")}`)
        .join(",");
      return {
        mode: "markers+text",
        marker: { color, size: 4 },
        textposition: "middle right",
        ...labels,
      };
  }
}

function band({ x, low, high }, color) {
  return {
    x: [...x, ...x.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "none",
    connectgaps: true,
    fill: "toself",
    fillcolor: `${color}33`,
    hoverinfo: "skip",
  };
}

function heatmap(cells) {
  return {
    type: "heatmap",
    x: cells.x_edges,
    y: cells.y_edges,
    z: cells.shades,
    zmin: 0,
    zmax: 1,
    xgap: 1,
    ygap: 1,
    colorscale: "Viridis",
    reversescale: cells.low_is_best,
    hovertext: cells.text.map((row) => row.map(plain)),
    hoverinfo: "text",
    hoverongaps: false,
    colorbar: {
      thickness: 10,
      outlinewidth: 0,
      title: { text: plain(cells.scale.title), side: "right", font: { size: 12 } },
      ...ticks(cells.scale),
    },
  };
}
