// A form that starts a sweep from an uploaded file, with no spec to write.
// Each control keeps its value in the address, under its name.

import { remember, setting, settingList } from "../address.js";
import { read } from "../api.js";
import { h } from "../dom.js";
import { newestOnly, persist, sleep } from "../live.js";
import { problem } from "../parts/widgets.js";
import { dataOptions, dataSpec } from "./data-spec.js";
import { field, form, inFormTerms, showFaults } from "./form.js";
import { preview } from "./preview.js";
import { uploadField } from "./upload.js";

const TYPING_MS = 250;
const KINDS = [
  ["forecast", "Forecast the coming values"],
  ["regression", "Predict columns from others"],
  ["classification", "Classify whole series"],
];
const HOLD_OUTS = [
  ["", "The end of each series"],
  ["series", "Whole series"],
];

export function dataForm(start, openInEditor, signal) {
  const [described, settings] = [h("div.stack"), h("div.stack", { oninput })];
  const failures = h("div.notes", { role: "alert" });
  const file = uploadField("File", "dataset", () => describe(), signal, {
    // A refusal of a field that the form lacks, such as the washout, is about the data.
    paths: ["experiment"],
    hint: "Text such as CSV, a workbook, Parquet, .npy or .ts.",
  });
  const element = form(
    "From your own data",
    () => start(JSON.stringify(dataSpec(kind())), "application/json"),
    (error) => showFaults(element, error, failures),
    file,
    described,
    settings,
  );
  const next = newestOnly(signal);
  const kind = () => element.elements.kind?.value;

  function oninput({ target }) {
    if (target.closest(".upload")) return;
    remember({ [target.name]: new FormData(element).getAll(target.name) });
    showOwnFields();
    describe(TYPING_MS);
  }

  function showOwnFields() {
    for (const each of settings.querySelectorAll("[data-kinds]"))
      each.hidden = !each.dataset.kinds.includes(kind());
  }

  function showSettings(dataset) {
    const edit = () => openInEditor(dataSpec(kind()));
    settings.append(
      ...fieldsFor(dataset, signal),
      failures,
      h(
        "div.buttons",
        {},
        h("button.primary", {}, "Start sweep"),
        h("button", { type: "button", onclick: edit }, "Edit as a spec"),
      ),
    );
    showOwnFields();
  }

  /** Show the table, series, calendar and parts that the present settings give. */
  async function describe(delay = 0) {
    const signal = next();
    if (!setting("dataset")) return [described, settings].forEach((each) => each.replaceChildren());
    const path = `datasets/${encodeURIComponent(setting("dataset"))}`;
    const ask = (query) => persist(() => read(path, { query, signal }), signal);
    try {
      await sleep(delay, signal);
      if (!settings.firstChild) showSettings(await ask());
      const isForecast = kind() === "forecast";
      const steps = isForecast && Number(setting("steps")) >= 1 ? setting("steps") : null;
      const found = await ask({ ...dataOptions(kind()), steps });
      const notes = found.notes.map((note) => inFormTerms(note, element));
      // The parts that the server describes are those of a forecast.
      described.replaceChildren(...preview({ ...found, notes, ...(!isForecast && { parts: [] }) }));
    } catch (error) {
      if (!signal.aborted) described.replaceChildren(problem(error));
    }
  }

  describe();
  return element;
}

function fieldsFor({ columns, series }, signal) {
  const names = columns.map(({ name }) => name);
  const numbers = columns.filter(({ mean }) => mean != null).map(({ name }) => name);
  const measured = columns.filter(({ kind }) => kind !== "date").map(({ name }) => name);
  const orColumn = (...first) => [...first, ...names.map((name) => [name, name])];
  // These are the columns of a .ts file.
  const holdsCases = names[0] === "case" && names[1] === "dim_0";
  const at = (path, hint) => ({ paths: [`experiment.${path}`], hint });
  const only = (kinds, ...fields) => h("div.stack", { "data-kinds": kinds }, fields);
  const row = (...fields) => h("div.row", {}, fields);
  return [
    field("Task", select("kind", KINDS, holdsCases ? "classification" : "forecast")),
    only(
      "forecast",
      field(
        "Columns to forecast",
        checks("columns", numbers),
        at("columns", "With none ticked, every measurement."),
      ),
      field(
        "Known in advance",
        checks("known", measured),
        at("known", "Such as a holiday or a price. A forecast then needs their coming values."),
      ),
    ),
    only("regression", field("Columns to predict", checks("targets", numbers), at("targets"))),
    field(
      "Inputs",
      checks("inputs", measured),
      at(
        "inputs",
        "With none ticked, a forecast takes none, and the other tasks take all the rest.",
      ),
    ),
    row(
      only("forecast", field("Steps ahead", input("steps", "automatic"), at("steps"))),
      only(
        "classification",
        field("Label", select("label", orColumn(["", holdsCases ? "label" : "Choose…"])), {
          paths: ["experiment.label", "experiment.data.label"],
        }),
      ),
      field(
        "Series",
        select("series", orColumn(["", series?.column ?? "One series"])),
        at("data.series", "The column that names each row's series."),
      ),
    ),
    row(
      field(
        "Time",
        select("time", orColumn(["", "Any column of dates"], ["none", "None: keep the order"])),
        at("data.time"),
      ),
      only(
        "forecast regression",
        field("Test on", select("hold_out", HOLD_OUTS), at("data.hold_out")),
      ),
      only(
        "classification",
        field(
          "Group",
          select("group", orColumn(["", "None"])),
          at("group", "Keeps one person's or machine's series in one part."),
        ),
      ),
    ),
    only(
      "classification",
      uploadField(
        "Test cases",
        "test",
        () => {},
        signal,
        at("test", "Without a file, a fifth of the cases are the test."),
      ),
      h("div.checks", {}, check("balanced", "true", "Treat all classes as equally common")),
    ),
    row(
      field(
        "Markers of missing values",
        input("missing", "none"),
        at("data.missing", "Such as -200,0 or -99; -999."),
      ),
      field("Real values that look like markers", input("real", "none"), at("data.real")),
    ),
    row(
      field("Units", input("units", "automatic"), at("reservoir.units")),
      field("Candidates in a round", input("candidates", "automatic"), {
        paths: ["search.candidates"],
      }),
    ),
    field("Name", input("name", setting("dataset_file")), { paths: ["name"] }),
  ];
}

const input = (name, placeholder) => h("input", { name, placeholder, value: setting(name) });

/** A setting that names a column which this file lacks is dropped. */
function keepOffered(name, values) {
  remember({ [name]: settingList(name).filter((each) => values.includes(each)) });
}

function select(name, options, usual = "") {
  keepOffered(
    name,
    options.map(([value]) => value),
  );
  const chosen = setting(name) || usual;
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { name }, options.map(option));
}

function check(name, value, text = value) {
  const checked = settingList(name).includes(value);
  return h("label", {}, h("input", { type: "checkbox", name, value, checked }), text);
}

function checks(name, values) {
  keepOffered(name, values);
  return h(
    "div.checks.scroller",
    { role: "group" },
    values.map((value) => check(name, value)),
  );
}
