// One sweep, live: its header, and the tab that the address names.

import { read, sweepPath } from "../api.js";
import { h } from "../dom.js";
import { follow, hasEnded, repeat } from "../live.js";
import { sweepHeader } from "../parts/sweep-header.js";
import { problem, setTitle, sweepName } from "../parts/widgets.js";
import { candidateTab } from "../tabs/candidate.js";
import { candidatesTab } from "../tabs/candidates.js";
import { overviewTab } from "../tabs/overview.js";
import { parametersTab } from "../tabs/parameters.js";
import { specTab } from "../tabs/spec.js";

const REFRESH_MS = 2000;

/** A tab takes (element, sweep, signal), fills the element and returns its refresh(sweep). */
const TABS = {
  "": ["Overview", overviewTab],
  parameters: ["Parameters", parametersTab],
  candidates: ["Candidates", candidatesTab],
  spec: ["Spec", specTab],
};

export async function sweepPage(element, signal, id) {
  let sweep = await read(sweepPath(id), { signal });
  setTitle(sweepName(sweep));
  const header = sweepHeader(sweep, update);
  const links = Object.entries(TABS).map(([name, [label]]) =>
    h("a", { href: `#/sweeps/${sweep.id}/${name}`, "data-tab": name }, label),
  );
  const body = h("div");
  element.append(...header.elements, h("nav.tabs", { "aria-label": "Sweep" }, links), body);
  let [leaving, restart] = [new AbortController(), () => {}];

  function update(latest) {
    const hasJustEnded = hasEnded(latest) && !hasEnded(sweep);
    header.update((sweep = latest));
    if (hasJustEnded) restart();
  }

  function showTab() {
    if (!location.hash.startsWith(`#/sweeps/${id}`)) return;
    const [, , , given, candidate] = location.hash.split("/");
    const name = Object.hasOwn(TABS, given) ? given : "";
    for (const link of links) link.ariaCurrent = link.dataset.tab === name ? "page" : null;
    leaving.abort();
    const open = AbortSignal.any([signal, (leaving = new AbortController()).signal]);
    const content = h("div.tab", { tabindex: -1 });
    const hadFocus = body.contains(document.activeElement);
    body.replaceChildren(content);
    if (hadFocus) content.focus({ preventScroll: true });
    const refresh = candidate
      ? candidateTab(content, sweep, open, candidate)
      : TABS[name][1](content, sweep, open);
    let resting = new AbortController();
    restart = () => {
      resting.abort();
      resting = new AbortController();
      const work = async () => {
        const seen = sweep;
        await refresh(seen);
        return hasEnded(seen);
      };
      repeat(work, REFRESH_MS, AbortSignal.any([open, resting.signal])).catch((error) =>
        content.replaceChildren(problem(error)),
      );
    };
    restart();
  }

  update(sweep);
  addEventListener("hashchange", showTab, { signal });
  showTab();
  if (!hasEnded(sweep)) await follow(id, update, signal);
}
