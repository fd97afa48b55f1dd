// Starting a sweep: from a file of the user's, or from an example's spec.

import { read } from "../api.js";
import { h } from "../dom.js";
import { dataForm } from "../parts/data-form.js";
import { specForm } from "../parts/spec-form.js";
import { setTitle } from "../parts/widgets.js";

export async function newSweepPage(element, signal) {
  setTitle("New sweep");
  const examples = await read("examples", { signal });
  // The same spec sent twice from this page, as after a lost answer, starts one sweep.
  const keys = new Map();

  async function submit(body, type) {
    if (!keys.has(body)) keys.set(body, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { "Content-Type": type, "Idempotency-Key": keys.get(body) };
    const sweep = await read("sweeps", { method: "POST", body, headers });
    location.hash = `#/sweeps/${sweep.id}`;
  }

  const editor = specForm(examples.items, submit);
  element.append(
    h("header.heading", {}, h("h1", {}, "New sweep")),
    h("div.columns.top", {}, dataForm(submit, editor.open, signal), editor.element),
  );
}
