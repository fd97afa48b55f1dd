// Starting a sweep: from a file of the user's, or from an example's spec.

import { read } from "../api.js";
import { h } from "../dom.js";
import { dataForm } from "../forms/data-form.js";
import { sweepStarter } from "../forms/form.js";
import { specForm } from "../forms/spec-form.js";
import { persist } from "../live.js";
import { setTitle } from "../parts/widgets.js";

export async function newSweepPage(element, signal) {
  setTitle("New sweep");
  element.append(h("header.heading", {}, h("h1", {}, "New sweep")));
  const examples = await persist(() => read("examples", { signal }), signal);
  const start = sweepStarter("sweeps");
  const editor = specForm(examples.items, start);
  element.append(h("div.columns.top", {}, dataForm(start, editor.open, signal), editor.element));
}
