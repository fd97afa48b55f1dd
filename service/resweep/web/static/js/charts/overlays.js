// The marks that Chart.js lacks: cells, spreads, stars and labels.

export const COLOUR_BAR_WIDTH = 92;

const VIRIDIS = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];
const STAR = "M0-9 2.4-3.2 8.6-2.8 3.8 1.2 5.3 7.3 0 4-5.3 7.3-3.8 1.2-8.6-2.8-2.4-3.2Z";
const DARK = "#1a2130";

/** A plugin that draws from `current()`, which gives {chart, colour, font}. */
export function overlays(current) {
  const layer =
    (draw) =>
    ({ ctx, scales, chartArea }) => {
      const { chart, colour, font } = current();
      const place = (x, y) => [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
      ctx.save();
      ctx.font = `11px ${font.family}`;
      ctx.textBaseline = "middle";
      draw(chart, { ctx, area: chartArea, place, colour });
      ctx.restore();
    };
  return { id: "overlays", beforeDatasetsDraw: layer(beneath), afterDatasetsDraw: layer(above) };
}

function beneath({ cells, series }, canvas) {
  if (cells) drawColourBar(cells, canvas);
  clip(canvas, 0);
  if (cells) drawCells(cells, canvas);
  for (const each of series.filter(({ low, mark }) => low && mark !== "columns")) {
    if (each.mark === "line") drawBand(each, canvas);
    else drawSpreads(each, canvas, `${canvas.colour(each.tone)}88`);
  }
}

function above({ series }, canvas) {
  clip(canvas, 9);
  for (const each of series) {
    if (each.mark === "star") drawStars(each, canvas);
    if (each.mark === "labels" || each.mark === "bars") drawLabels(each, canvas);
    if (each.mark === "columns" && each.low) drawSpreads(each, canvas, canvas.colour("ink"));
  }
}

function clip({ ctx, area }, margin) {
  ctx.beginPath();
  ctx.rect(
    area.left - margin,
    area.top - margin,
    area.width + 2 * margin,
    area.height + 2 * margin,
  );
  ctx.clip();
}

function drawSpreads({ x, low, high }, { ctx, place }, style) {
  ctx.beginPath();
  x.forEach((at, index) => {
    if (low[index] == null) return;
    ctx.moveTo(...place(at, low[index]));
    ctx.lineTo(...place(at, high[index]));
  });
  ctx.strokeStyle = style;
  ctx.lineWidth = 1.2;
  ctx.stroke();
}

function drawBand({ x, low, high, tone }, { ctx, place, colour }) {
  const known = [...x.keys()].filter((index) => low[index] != null);
  ctx.beginPath();
  for (const index of known) ctx.lineTo(...place(x[index], high[index]));
  for (const index of known.reverse()) ctx.lineTo(...place(x[index], low[index]));
  ctx.fillStyle = `${colour(tone)}44`;
  ctx.fill();
}

function drawStars({ x, y, tone }, { ctx, place, colour }) {
  const stars = new Path2D();
  x.forEach((at, index) =>
    stars.addPath(new Path2D(STAR), new DOMMatrix().translate(...place(at, y[index]))),
  );
  Object.assign(ctx, { fillStyle: colour(tone), strokeStyle: DARK, lineWidth: 1 });
  ctx.fill(stars);
  ctx.stroke(stars);
}

function drawLabels({ x, y, text }, { ctx, place, colour }) {
  Object.assign(ctx, {
    fillStyle: colour("ink"),
    strokeStyle: colour("card"),
    lineWidth: 3,
    lineJoin: "round",
  });
  text.forEach((label, index) => {
    const [left, top] = place(x[index], y[index]);
    ctx.strokeText(label, left + 6, top);
    ctx.fillText(label, left + 6, top);
  });
}

/** The colour of a cell. The best score gets the brightest. */
function shadeColour(shade, lowIsBest) {
  const position = (lowIsBest ? 1 - shade : shade) * (VIRIDIS.length - 1);
  const index = Math.min(Math.floor(position), VIRIDIS.length - 2);
  const share = (100 * (position - index)).toFixed(1);
  return `color-mix(in srgb, ${VIRIDIS[index + 1]} ${share}%, ${VIRIDIS[index]})`;
}

function drawCells({ x_edges, y_edges, shades, low_is_best, text }, { ctx, place }) {
  const cells = shades.flatMap((its, row) =>
    its.flatMap((shade, column) => {
      const [left, bottom] = place(x_edges[column], y_edges[row]).map(Math.round);
      const [right, top] = place(x_edges[column + 1], y_edges[row + 1]).map(Math.round);
      const [width, height] = [right - left, bottom - top];
      return shade == null ? [] : { shade, left, top, width, height, label: text[row][column] };
    }),
  );
  const fits = ({ label, width, height }) =>
    label && height >= 14 && ctx.measureText(label).width <= width - 6;
  const isLabelled = cells.every(fits);
  for (const { shade, left, top, width, height, label } of cells) {
    ctx.fillStyle = shadeColour(shade, low_is_best);
    ctx.fillRect(left + 1, top, width - 1, height - 1);
    const isBright = (low_is_best ? 1 - shade : shade) > 0.55;
    Object.assign(ctx, { fillStyle: isBright ? DARK : "#ffffff", textAlign: "center" });
    if (isLabelled) ctx.fillText(label, left + width / 2, top + height / 2);
  }
}

function drawColourBar({ scale, low_is_best }, { ctx, area, colour }) {
  const gradient = ctx.createLinearGradient(0, area.bottom, 0, area.top);
  const stops = low_is_best ? VIRIDIS.toReversed() : VIRIDIS;
  stops.forEach((stop, index) => gradient.addColorStop(index / (stops.length - 1), stop));
  ctx.fillStyle = gradient;
  ctx.fillRect(area.right + 12, area.top, 10, area.height);
  ctx.fillStyle = colour("soft");
  for (const { at, label } of scale.ticks)
    ctx.fillText(label, area.right + 26, area.bottom - at * area.height);
  ctx.save();
  ctx.translate(area.right + COLOUR_BAR_WIDTH - 8, area.top + area.height / 2);
  ctx.rotate(-Math.PI / 2);
  Object.assign(ctx, { fillStyle: colour("ink"), textAlign: "center" });
  ctx.fillText(scale.title, 0, 0);
  ctx.restore();
}
