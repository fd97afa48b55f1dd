// Small pieces that several pages use.

import { h } from "../dom.js";
import { sentence } from "../format.js";

export const status = (name) => h("span.status", { "data-status": name }, name);

export const problem = (error) => h("p.notice.bad", { role: "alert" }, sentence(error.message));

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export const sweepName = (sweep) => sweep.name || `${sweep.kind} ${sweep.id}`;

export const candidateAddress = (sweep, id) => `#/sweeps/${sweep.id}/candidates/${id}`;

export function setTitle(title) {
  document.title = `${title} · resweep`;
}

export function progressBar(sweep) {
  const value = sweep.progress.fraction.toFixed(3);
  return h("progress", { value, "aria-label": "Progress", "data-status": sweep.status });
}

/** A description list, from [term, description] pairs. */
export function facts(pairs) {
  return h(
    "dl.facts",
    {},
    pairs.map(([term, detail]) => [h("dt", {}, term), h("dd", {}, detail)]),
  );
}

/** Each column is {title, cell: (row) => content}, with `number` if it is right-aligned. */
export function table(label, columns, rows) {
  const classOf = (column) => (column.number ? "number" : null);
  const heads = columns.map((each) =>
    h("th", { scope: "col", class: classOf(each), "aria-sort": each.sorted }, each.title),
  );
  const cells = (row) => columns.map((each) => h("td", { class: classOf(each) }, each.cell(row)));
  return h(
    "div.scroller",
    { role: "region", "aria-label": label, tabindex: 0 },
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, heads)),
      h(
        "tbody",
        {},
        rows.map((row) => h("tr", {}, cells(row))),
      ),
    ),
  );
}

/** A labelled list of [value, text] pairs. */
export function choice(label, options, chosen, onChange) {
  const select = h(
    "select",
    { "aria-label": label, onchange: () => onChange(select.value) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return h("label.choice", {}, h("span", {}, label), select);
}

/** A button that ignores presses while its work goes on, and shows a failure in `outlet`. */
export function action(tag, label, work, outlet) {
  const press = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    outlet.replaceChildren();
    try {
      await work();
    } catch (error) {
      outlet.replaceChildren(problem(error));
    }
    button.ariaBusy = null;
  };
  const button = h(tag, { type: "button", onclick: press }, label);
  return button;
}
