// One chart on its canvas, and what the pointer does there.

import { h } from "../dom.js";
import { configure } from "./config.js";
import { overlays } from "./overlays.js";

/** A shorter drag, in pixels, is a click. */
const MIN_DRAG = 8;
/** The room that a column's label needs. On a phone, a wider chart scrolls. */
const COLUMN_REM = 4.8;

/** `onZoom` gets ranges {x, y}, or {} to zoom out; `onPick` gets a candidate's number. */
export function chartCanvas(onZoom, onPick) {
  const [canvas, frame] = [h("canvas", { role: "img" }), h("div.frame", { hidden: true })];
  const element = h("div.chart", {}, canvas, frame);
  let [drawn, current, start, hasDragged] = [null, null, null, false];

  function draw(chart, label, { zoom, stacked }) {
    const style = getComputedStyle(element);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    current = { chart, colour, font: { family: style.fontFamily, size: 12 } };
    canvas.ariaLabel = [label, chart.y.title, chart.x.title].filter(Boolean).join(", ");
    const hasColumns = chart.series.some(({ mark }) => mark === "columns");
    element.style.minWidth = hasColumns ? `${COLUMN_REM * (chart.x.ticks.length + 1)}rem` : "";
    const config = configure(chart, { ...current, zoom, stacked });
    if (drawn) Object.assign(drawn, config).update();
    else
      drawn = new Chart(canvas, { type: "scatter", ...config, plugins: [overlays(() => current)] });
  }

  function candidateAt(event) {
    const marks = drawn.getElementsAtEventForMode(event, "nearest", { intersect: true });
    const ids = marks.map(
      ({ datasetIndex, index }) => drawn.data.datasets[datasetIndex].candidates?.[index],
    );
    return ids.find((id) => id != null);
  }

  const span = (from, to) => [Math.min(from, to), Math.max(from, to)];
  const box = (event) => ({
    x: span(start.offsetX, event.offsetX),
    y: span(start.offsetY, event.offsetY),
  });

  canvas.addEventListener("pointerdown", (event) => {
    hasDragged = false;
    if (!event.isPrimary || event.button !== 0) return;
    start = { offsetX: event.offsetX, offsetY: event.offsetY };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.style.cursor = candidateAt(event) == null ? "crosshair" : "pointer";
    if (!start) return;
    const { x, y } = box(event);
    frame.hidden = false;
    Object.assign(frame.style, {
      left: `${x[0]}px`,
      top: `${y[0]}px`,
      width: `${x[1] - x[0]}px`,
      height: `${y[1] - y[0]}px`,
    });
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!start) return;
    const sides = Object.entries(box(event)).filter(
      // A finger zooms only across, since dragging it up or down scrolls the page.
      ([name, [from, to]]) =>
        to - from >= MIN_DRAG && (name === "x" || event.pointerType !== "touch"),
    );
    [start, frame.hidden, hasDragged] = [null, true, sides.length > 0];
    const range = (name, ends) =>
      span(...ends.map((pixel) => drawn.scales[name].getValueForPixel(pixel)));
    if (hasDragged)
      onZoom(Object.fromEntries(sides.map(([name, ends]) => [name, range(name, ends)])));
  });
  canvas.addEventListener("pointercancel", () => ([start, frame.hidden] = [null, true]));
  canvas.addEventListener("dblclick", () => onZoom({}));
  canvas.addEventListener("click", (event) => {
    const id = hasDragged ? null : candidateAt(event);
    if (id != null) onPick(id);
  });

  function remove() {
    drawn?.destroy();
    element.remove();
  }

  return { element, draw, remove };
}
