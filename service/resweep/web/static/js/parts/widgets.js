// Small pieces that several pages use.

import { change, setting } from "../address.js";
import { h } from "../dom.js";
import { counted, sentence, value } from "../format.js";

const FEW_ROWS = 10;

export const status = (name) => h("span.status", { "data-status": name }, name);

/** A message of the server's. Names in backticks are shown as code, and dates stay on one line. */
export const prose = (text) =>
  text.split(/(`[\w .:-]+`|\d{4}-\d\d-\d\d)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("time", {}, part);
  });

/** One box for a message, or for a list of them that may be empty. */
export function notice(messages, tone) {
  const lines = [messages].flat().map((text) => h("p", {}, prose(text)));
  return lines.length ? h(tone ? `div.notice.${tone}` : "div.notice", {}, lines) : "";
}

export const problem = ({ message }) =>
  h("p.notice.bad", { role: "alert" }, prose(sentence(message)));

/** What an empty list shows, with a link to the page that starts a sweep. */
export const invitation = (title, text, link) =>
  h("div.welcome", {}, h("h2", {}, title), h("p.soft", {}, text), h("a", { href: "#/new" }, link));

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

export const json = (label, document) =>
  h("pre", { tabindex: 0, "aria-label": label }, JSON.stringify(document, null, 2));

/** A candidate's parameters. Those of an average of candidates are long, and so are folded. */
export function parameterList(params) {
  if (!Array.isArray(params.members))
    return facts(Object.entries(params).map(([path, given]) => [path, value(given)]));
  const summary = h("summary", {}, `The average of ${counted(params.members.length, "candidate")}`);
  return h("details", {}, summary, json("Members", params.members));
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

/** A table that shows its first rows, and the others on request. */
export function shortTable(label, columns, rows, noun) {
  if (rows.length <= FEW_ROWS + 2) return table(label, columns, rows);
  const onclick = () => element.replaceWith(table(label, columns, rows));
  const more = h(
    "button.link",
    { type: "button", onclick },
    `Show all ${counted(rows.length, noun)}`,
  );
  const element = h("div.short", {}, table(label, columns, rows.slice(0, FEW_ROWS)), more);
  return element;
}

/** A labelled list of [value, text] pairs. */
export function choice(label, options, chosen, onChange) {
  const select = h(
    "select",
    { "aria-label": label, onchange: () => onChange(select.value) },
    options.map(([value, text]) =>
      h("option", { value, selected: String(value) === chosen }, text),
    ),
  );
  return h("label.choice", {}, h("span", {}, label), select);
}

/** A choice that is kept in the address, as the setting `name`. */
export const settingChoice = (label, name, options, usual = "") =>
  choice(label, options, setting(name) || usual, (value) => change({ [name]: value }));

/** A button that shows a failure in `outlet`. It ignores presses while its work goes on, and the
 * second click of a double-click, by which time it may stand for the opposite action. */
export function action(tag, label, work, outlet) {
  const press = async ({ detail: clicks }) => {
    if (button.ariaBusy || clicks > 1) return;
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
