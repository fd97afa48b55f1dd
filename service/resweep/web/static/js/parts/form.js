// Fields that show the server's validation errors beside themselves.

import { h } from "../dom.js";
import { sentence } from "../format.js";
import { problem } from "./widgets.js";

let fields = 0;

/** `paths` are the dotted paths of the spec whose errors are shown at this field. */
export function field(label, control, { paths = [], hint } = {}) {
  const id = `field-${++fields}`;
  control.id = id;
  control.setAttribute("aria-describedby", `${id}-hint ${id}-fault`);
  const isGroup = control.role === "group";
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

export function markFault(element, message) {
  element.querySelector(".fault").append(`${sentence(message)} `);
  element.children[1].ariaInvalid = "true";
}

export function clearFaults(form) {
  for (const each of form.querySelectorAll(".fault, .notes")) each.replaceChildren();
  for (const each of form.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
}

/** Show each error beside its field, and focus it. Errors with no field go to `outlet`. */
export function showFaults(form, error, outlet) {
  const shown = [...form.querySelectorAll(".field")].filter((each) => each.checkVisibility());
  const owns = (path) => (each) =>
    each.dataset.paths.split(" ").some((own) => own && `${path}.`.startsWith(`${own}.`));
  if (!error.errors?.length) outlet.append(problem(error));
  for (const { path, message } of error.errors ?? []) {
    const owner = shown.findLast(owns(path));
    if (owner) markFault(owner, message);
    else outlet.append(problem({ message: path ? `in ${path}: ${message}` : message }));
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
