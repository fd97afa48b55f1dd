// Fields that show the server's validation errors beside themselves.

import { read } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { problem, prose } from "../parts/widgets.js";

let fields = 0;

/** `paths` are the dotted paths of the spec whose errors are shown at this field. */
export function field(label, control, { paths = [], hint } = {}) {
  const id = `field-${++fields}`;
  const isGroup = control.role === "group";
  const input = (!isGroup && control.querySelector("input, textarea")) || control;
  input.id = id;
  input.setAttribute("aria-describedby", `${id}-hint ${id}-fault`);
  if (isGroup) control.ariaLabel = label;
  return h(
    "div.field",
    { "data-paths": paths.join(" ") },
    isGroup ? h("span", {}, label) : h("label", { for: id }, label),
    control,
    hint && h("p.hint", { id: `${id}-hint` }, hint),
    h("p.fault", { id: `${id}-fault` }),
  );
}

/** Where a message names a field of the spec that the form has, use the form's label for it. */
export function inFormTerms(message, form) {
  return message.replace(/`(\w+)`/g, (whole, name) => {
    const label = form.querySelector(`[name="${name}"]`)?.labels[0];
    return label ? `“${label.textContent}”` : whole;
  });
}

export function markFault(field, message) {
  const text = inFormTerms(sentence(message), field.closest("form"));
  field.querySelector(".fault").append(...prose(text), " ");
  field.querySelector("[aria-describedby]").ariaInvalid = "true";
}

export function clearFaults(element) {
  for (const each of element.querySelectorAll(".fault, [role=alert]")) each.replaceChildren();
  for (const each of element.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
}

/** Show each error at the field with the longest path that leads to it, or else in `outlet`. */
export function showFaults(form, error, outlet) {
  const owners = [...form.querySelectorAll(".field")]
    .filter((field) => field.checkVisibility())
    .flatMap((field) => field.dataset.paths.split(" ").map((own) => ({ own, field })))
    .sort((first, second) => second.own.length - first.own.length);
  for (const { path, message } of error.errors?.length ? error.errors : [error]) {
    const owner = owners.find(({ own }) => own && `${path}.`.startsWith(`${own}.`));
    if (owner) markFault(owner.field, message);
    else outlet.append(problem({ message }));
  }
  form.querySelector("[aria-invalid] input, :is(input, select)[aria-invalid]")?.focus();
}

/** A form that runs one `work` at a time, and hands a failure to `onError`. */
export function form(title, work, onError, ...children) {
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    clearFaults(element);
    await work().catch(onError);
    element.ariaBusy = null;
  };
  const element = h(
    "form.card",
    { onsubmit, novalidate: true, "aria-label": title },
    h("h2", {}, title),
    children,
  );
  return element;
}

/** Return a function that posts a body to a route that starts a sweep, and opens that sweep.
 * The same body sent twice, as after a lost answer, starts one sweep. */
export function sweepStarter(path) {
  const keys = new Map();
  return async (body, type) => {
    if (!keys.has(body)) keys.set(body, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { "Content-Type": type, "Idempotency-Key": keys.get(body) };
    const sweep = await read(path, { method: "POST", body, headers });
    location.hash = `#/sweeps/${sweep.id}`;
  };
}
