// A form that starts a sweep from an uploaded file, with no spec to write.

import { read } from "../api.js";
import { h } from "../dom.js";
import { count, counted, sentence, value } from "../format.js";
import { clearFaults, field, form, markFault, showFaults } from "./form.js";
import { table } from "./widgets.js";

const COLUMNS = [
  { title: "Column", cell: (column) => column.name },
  { title: "Kind", cell: (column) => column.kind },
  { title: "Missing", number: true, cell: (column) => count(column.missing) },
  { title: "First", number: true, cell: (column) => value(column.first ?? undefined) },
  { title: "Mean", number: true, cell: (column) => value(column.mean ?? undefined) },
];

const READING = [
  ["sheet", "Sheet", "the first"],
  ["encoding", "Encoding", "utf-8"],
  ["separator", "Separator", "automatic"],
  ["decimal", "Decimal mark", "automatic"],
  ["date_format", "Date format", "such as %d/%m/%Y"],
];

export function dataForm(submit, openInEditor, signal) {
  const numeric = (placeholder) => h("input", { inputmode: "numeric", placeholder });
  const file = h("input", { type: "file", onchange: upload });
  const name = h("input");
  const [missing, real] = [
    h("input", { placeholder: "none" }),
    h("input", { placeholder: "none" }),
  ];
  const [series, time] = [h("select", { onchange: describe }), h("select", { onchange: describe })];
  const holdOut = h(
    "select",
    { onchange: describe },
    h("option", { value: "" }, "The end of each series"),
    h("option", { value: "series" }, "Whole series"),
  );
  const reading = READING.map(([key, label, placeholder]) => {
    const input = h("input", { placeholder, onchange: upload });
    return { key, input, element: field(label, input) };
  });
  const [steps, units, candidates] = [0, 1, 2].map(() => numeric("automatic"));
  const task = h(
    "select",
    { onchange: () => (stepsField.hidden = task.value !== "forecast") },
    h("option", { value: "forecast" }, "Forecast their future"),
    h("option", { value: "regression" }, "Predict them from the other columns"),
  );
  const columns = h("div.checks", { role: "group" });
  const [preview, failures] = [h("div.stack"), h("div.notes", { role: "alert" })];
  let dataset, newest;

  const fileField = field("File", file, {
    paths: ["experiment.data"],
    hint: "Text such as CSV, a workbook, Parquet or .npy: a row for each step.",
  });
  const stepsField = field("Steps ahead", steps, { paths: ["experiment.steps"] });
  const settings = h(
    "div.stack",
    { hidden: true },
    field("Columns", columns, {
      paths: ["experiment.columns", "experiment.targets"],
      hint: "With none ticked, a forecast takes every measurement.",
    }),
    h("div.row", {}, field("Task", task), stepsField),
    h(
      "div.row",
      {},
      field("Markers of missing values", missing, {
        paths: ["experiment.data.missing"],
        hint: "Such as -200; separate several by commas.",
      }),
      field("Real values that look like markers", real, { paths: ["experiment.data.real"] }),
    ),
    h(
      "div.row",
      {},
      field("Time", time, { paths: ["experiment.data.time"] }),
      field("Series", series, {
        paths: ["experiment.data.series"],
        hint: "The column that names each row's series.",
      }),
      field("Test on", holdOut, { paths: ["experiment.data.hold_out"] }),
    ),
    h(
      "div.row",
      {},
      field("Units", units, { paths: ["experiment.reservoir.units"] }),
      field("Candidates in a round", candidates, { paths: ["search.candidates"] }),
    ),
    field("Name", name, { paths: ["name"] }),
    failures,
    h(
      "div.buttons",
      {},
      h("button.primary", {}, "Start sweep"),
      h("button", { type: "button", onclick: () => openInEditor(spec()) }, "Edit as a spec"),
    ),
  );
  const start = () => submit(JSON.stringify(spec()), "application/json");
  const element = form(
    "From your own data",
    start,
    (error) => showFaults(element, error, failures),
    fileField,
    h(
      "details",
      {},
      h("summary", {}, "How to read it"),
      h("div.row", {}, ...reading.map((each) => each.element)),
    ),
    preview,
    settings,
  );

  async function upload() {
    const [chosen] = file.files;
    clearFaults(element);
    settings.hidden = true;
    preview.replaceChildren(chosen ? h("p.soft", { role: "status" }, "Reading the file…") : "");
    if (!chosen) return;
    const query = Object.fromEntries(reading.map(({ key, input }) => [key, input.value]));
    const answer = await latest(read("datasets", { method: "POST", body: chosen, query, signal }));
    if (!answer || chosen !== file.files[0]) return;
    preview.replaceChildren();
    if (answer instanceof Error) return markFault(fileField, answer.message);
    dataset = answer;
    name.value = chosen.name;
    preview.replaceChildren(...described(dataset));
    const numbers = dataset.columns.filter((column) => column.mean != null);
    columns.replaceChildren(
      ...numbers.map((column) =>
        h("label", {}, h("input", { type: "checkbox", value: column.name }), column.name),
      ),
    );
    const names = () => dataset.columns.map(({ name }) => h("option", { value: name }, name));
    series.replaceChildren(
      h("option", { value: "" }, dataset.series?.column ?? "One series"),
      ...names(),
    );
    time.replaceChildren(
      h("option", { value: "" }, "Any column of dates"),
      h("option", { value: "none" }, "None: keep the order"),
      ...names(),
    );
    holdOut.value = "";
    settings.hidden = false;
  }

  /** Show the series, calendar and parts that the present choices give. */
  async function describe() {
    const query = { series: series.value, time: time.value, hold_out: holdOut.value };
    const answer = await latest(read(`datasets/${dataset.id}`, { query, signal }));
    if (answer instanceof Error) showFaults(element, answer, failures);
    else if (answer) preview.replaceChildren(...described(answer));
  }

  /** Wait for an answer or an error, and give neither if a newer request has been sent. */
  async function latest(request) {
    newest = request;
    const answer = await request.catch((error) => error);
    return newest === request ? answer : undefined;
  }

  /** Build the spec. Blank fields are left out; a bad number is sent for the server to refuse. */
  function spec() {
    const ticked = [...columns.querySelectorAll(":checked")].map((box) => box.value);
    const chosen = ticked.length ? ticked : undefined;
    return {
      name: name.value || undefined,
      experiment: {
        kind: task.value,
        data: {
          dataset: dataset.id,
          missing: listed(missing.value),
          real: listed(real.value),
          series: series.value || undefined,
          time: time.value || undefined,
          hold_out: holdOut.value || undefined,
        },
        ...(task.value === "forecast"
          ? { columns: chosen, method: "direct", steps: parsed(steps.value) }
          : { targets: chosen }),
        reservoir: units.value.trim() ? { units: parsed(units.value) } : undefined,
      },
      space: "auto",
      search: candidates.value.trim() ? { candidates: parsed(candidates.value) } : undefined,
    };
  }

  return element;
}

function described({ rows, columns, series, calendar, parts, notes }) {
  const facts = [
    calendar && `Steps of ${calendar.interval}`,
    series?.column && `${count(series.count)} series`,
    ...parts.map(({ name, first, last }) => `${name} from ${first} to ${last}`),
  ].filter(Boolean);
  return [
    h("p", { role: "status" }, `${counted(rows, "row")}, ${counted(columns.length, "column")}`),
    table("What was read", COLUMNS, columns),
    facts.length ? h("p.soft", {}, sentence(facts.join("; "))) : "",
    ...notes.map((note) => h("p.notice", {}, note)),
  ];
}

function parsed(text) {
  if (!text.trim()) return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text.trim();
}

function listed(text) {
  const values = text.split(",").filter((each) => each.trim());
  return values.length ? values.map(parsed) : undefined;
}
