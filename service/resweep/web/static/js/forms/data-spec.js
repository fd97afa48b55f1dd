// The spec that the data form's settings stand for. A bad number is sent for the server to refuse.

import { setting, settingList } from "../address.js";

const text = (name) => setting(name) || undefined;

const list = (name) => (settingList(name).length ? settingList(name) : undefined);

const number = (name) => (setting(name).trim() ? parsed(setting(name).trim()) : undefined);

const parsed = (given) => (Number.isFinite(Number(given)) ? Number(given) : given);

const OWN_FIELDS = {
  forecast: () => ({
    method: "direct",
    columns: list("columns"),
    known: list("known"),
    steps: number("steps"),
  }),
  regression: () => ({ targets: list("targets") }),
  classification: () => ({
    label: text("label"),
    group: text("group"),
    test: text("test") && { dataset: text("test") },
    balanced: text("balanced") && true,
  }),
};

/** A comma before a digit is a decimal comma. Any other comma, or a semicolon, separates. */
function markers(name) {
  const given = setting(name)
    .split(/;|,(?!\d)/)
    .map((each) => each.trim())
    .filter(Boolean)
    .map((each) => parsed(each.replace(/^([-+]?\d+),(\d+)$/, "$1.$2")));
  return given.length ? given : undefined;
}

/** The fields of `data` that say how the table becomes series. */
export function dataOptions(kind) {
  return {
    missing: markers("missing"),
    real: markers("real"),
    series: text("series"),
    time: text("time"),
    hold_out: kind === "classification" ? undefined : text("hold_out"),
  };
}

export function dataSpec(kind) {
  const [units, candidates] = [number("units"), number("candidates")];
  return {
    name: text("name") ?? text("dataset_file"),
    experiment: {
      kind,
      data: { dataset: text("dataset"), ...dataOptions(kind) },
      inputs: list("inputs"),
      ...OWN_FIELDS[kind](),
      reservoir: units === undefined ? undefined : { units },
    },
    space: "auto",
    search: candidates === undefined ? undefined : { candidates },
  };
}
