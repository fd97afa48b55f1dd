// The winner's forecast of one series, and its backtest.

import { change, setting } from "../address.js";
import { fill, h } from "../dom.js";
import { viewCard } from "../charts/view-card.js";
import { uploadField } from "../forms/upload.js";
import { predict, savePrediction } from "../parts/predictions.js";
import { action, notice, settingChoice } from "../parts/widgets.js";

const LEVELS = ["50", "80", "90", "95", "99"].map((level) => [level, `${level}%`]);
const USUAL_LEVEL = "80";
const USUAL_STEPS = 24;

export function forecastTab(element, sweep, signal) {
  const { method, known, inputs, steps: tuned } = sweep.resolved_spec.experiment;
  const isDirect = method === "direct";
  const steps = h("input", {
    type: "number",
    min: 1,
    value: setting("steps") || tuned || USUAL_STEPS,
    onchange: () => change({ steps: steps.value }),
  });
  const level = settingChoice("Interval", "level", LEVELS, USUAL_LEVEL);
  const [choices, saved] = [h("div.toolbar"), h("div.notes", { role: "status" })];
  const levels = () => (isDirect ? Number(level.control.value) : undefined);

  async function saveForecast() {
    const future_dataset = setting("future") || undefined;
    const body = { steps: steps.valueAsNumber, level: levels(), future_dataset };
    const { notes } = await predict(sweep, body);
    const name = await savePrediction(sweep, "predict", body);
    saved.append(notice([`Saved the forecast as ${name}.`, ...notes]));
  }

  const failures = h("div.notes");
  const saveBacktest = () => savePrediction(sweep, "backtest", { level: levels() });
  const forecast = viewCard(
    sweep,
    "forecast",
    signal,
    action("button.primary", "Download forecast", saveForecast, saved),
  );
  const backtest = viewCard(
    sweep,
    "backtest",
    signal,
    action("button", "Download backtest", saveBacktest, failures),
  );
  forecast.element.append(saved);
  backtest.element.append(failures);

  const further = [known ?? [], inputs ?? []].flat();
  const future = uploadField("File of coming values", "future", () => change({}), signal, {
    hint: `A row for each step ahead, with the values of ${further.join(", ")}.`,
  });
  const futureCard = further.length ? h("form.card", {}, future) : "";
  const stepsLabel = h("label.choice", {}, h("span", {}, "Steps ahead"), steps);
  element.append(
    h("div.toolbar", {}, choices, stepsLabel, isDirect && level),
    // A forecast cannot do without the known inputs, so they are asked for first.
    ...(known?.length ? [futureCard, forecast.element] : [forecast.element, futureCard]),
    isDirect ? backtest.element : "",
  );

  return async (_, signal) => {
    const both = { series: setting("series"), column: setting("column"), level: levels() };
    const query = { ...both, steps: steps.value, future: setting("future") };
    saved.replaceChildren();
    const offer = (view) => view && fill(choices, Object.entries(view.choices).map(choiceOf));
    await Promise.all([
      forecast.refresh(query, signal).then(offer),
      isDirect && backtest.refresh(both, signal).then(offer),
    ]);
  };
}

function choiceOf([name, values]) {
  const options = values.map((value) => [value, value]);
  return settingChoice({ series: "Series", column: "Column" }[name], name, options);
}
