// One sweep, live: its header, and the tab that the address names.

import { pathOf } from "../address.js";
import { read, sweepPath } from "../api.js";
import { h } from "../dom.js";
import { follow, hasEnded, keepFresh, newestOnly, persist } from "../live.js";
import { sweepHeader } from "../parts/sweep-header.js";
import { problem, setTitle, sweepName } from "../parts/widgets.js";
import { candidateTab } from "../tabs/candidate.js";
import { candidatesTab } from "../tabs/candidates.js";
import { comparisonTab } from "../tabs/comparison.js";
import { extendTab } from "../tabs/extend.js";
import { forecastTab } from "../tabs/forecast.js";
import { overviewTab } from "../tabs/overview.js";
import { parametersTab } from "../tabs/parameters.js";
import { predictTab } from "../tabs/predict.js";
import { specTab } from "../tabs/spec.js";

const REFRESH_MS = 2000;

const forecasts = ({ has_model, kind }) => has_model && kind === "forecast";
const predicts = ({ has_model, kind, data }) => has_model && data && kind !== "forecast";

/** `open(element, sweep, signal)` fills the element and returns its `refresh(sweep, signal)`.
 * A tab with no label is reached from the header. */
const TABS = [
  {
    name: "",
    label: "Overview",
    open: (element, sweep, signal) =>
      (sweep.compare ? comparisonTab : overviewTab)(element, sweep, signal),
  },
  { name: "forecast", label: "Forecast", open: forecastTab, applies: forecasts },
  { name: "predict", label: "Predict", open: predictTab, applies: predicts },
  {
    name: "parameters",
    label: "Parameters",
    open: parametersTab,
    applies: ({ compare }) => !compare,
  },
  { name: "candidates", label: "Candidates", open: candidatesTab },
  { name: "spec", label: "Spec", open: specTab },
  { name: "extend", open: extendTab, applies: hasEnded },
];

export async function sweepPage(element, signal, id = "") {
  let sweep = await persist(() => read(sweepPath(id), { signal }), signal);
  setTitle(sweepName(sweep));
  const header = sweepHeader(sweep, update);
  const links = new Map(
    TABS.map((tab) => [tab, h("a", { href: `#/sweeps/${id}/${tab.name}` }, tab.label)]),
  );
  const body = h("div");
  const tabs = h(
    "nav.tabs",
    { "aria-label": "Sweep" },
    TABS.filter(({ label }) => label).map((tab) => links.get(tab)),
  );
  element.append(...header.elements, tabs, body);
  const next = newestOnly(signal);
  let restart = () => {};

  function update(latest) {
    const hasJustEnded = hasEnded(latest) && !hasEnded(sweep);
    header.update((sweep = latest));
    for (const [{ applies }, link] of links) link.hidden = applies && !applies(sweep);
    if (hasJustEnded) restart();
  }

  function showTab() {
    const [, shown, name, candidate] = pathOf();
    if (shown !== id) return;
    const tab = TABS.find((each) => each.name === name && !links.get(each).hidden) ?? TABS[0];
    for (const [each, link] of links) link.ariaCurrent = each === tab ? "page" : null;
    const open = next();
    const content = h("div.tab", { tabindex: -1 });
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren(content);
    if (hadFocus) content.focus({ preventScroll: true });
    const refresh = (candidate ? candidateTab : tab.open)(content, sweep, open, candidate);
    const work = async (signal) => {
      const seen = sweep;
      // A tab's link leads back to its settings.
      if (!candidate && name === tab.name) links.get(tab).href = location.hash;
      await refresh(seen, signal);
      return hasEnded(seen);
    };
    restart = keepFresh(work, REFRESH_MS, open, (error) => content.replaceChildren(problem(error)));
  }

  update(sweep);
  addEventListener("hashchange", showTab, { signal });
  showTab();
  if (!hasEnded(sweep)) await follow(id, update, signal);
}
