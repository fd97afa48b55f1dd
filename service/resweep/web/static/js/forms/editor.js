// An editor for YAML or JSON, with line numbers, that points at the line of a refusal.

import { h } from "../dom.js";
import { problem, prose } from "../parts/widgets.js";
import { field } from "./form.js";

/** The text lasts as long as the tab, whichever page is shown meanwhile. */
const DRAFT = "resweep-draft:";

export function editor(label, hint, rows) {
  const numbers = h("pre", { "aria-hidden": "true" });
  const onscroll = () => (numbers.scrollTop = area.scrollTop);
  const area = h("textarea", { rows, wrap: "off", spellcheck: "false", oninput, onscroll });
  const faults = h("div.notes", { role: "alert" });
  const undo = h("button", { type: "button", onclick: () => set(original) }, "Undo my changes");
  let [key, original] = ["", ""];

  function oninput() {
    undo.hidden = area.value === original;
    if (undo.hidden) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, area.value);
    numbers.textContent = area.value
      .split("\n")
      .map((_, index) => `${index + 1}\n`)
      .join("");
    onscroll();
  }

  function set(text) {
    area.value = text;
    area.ariaInvalid = null;
    faults.replaceChildren();
    oninput();
  }

  /** Show the draft of that name, or `text` if there is none. */
  function open(name, text) {
    [key, original] = [DRAFT + name, text];
    set(sessionStorage.getItem(key) ?? text);
  }

  function select(line) {
    const lines = area.value.split("\n");
    const start = lines.slice(0, line).join("\n").length + Math.sign(line);
    area.focus();
    area.setSelectionRange(start, start + (lines[line]?.length ?? 0));
    area.scrollTop = (area.scrollHeight * line) / lines.length - area.clientHeight / 2;
  }

  function showFaults(error) {
    if (!error.errors?.length) return faults.append(problem(error));
    area.ariaInvalid = "true";
    for (const { path, message } of error.errors) {
      const line = path ? lineOf(area.value, path) : /at line (\d+)/.exec(message)?.[1] - 1;
      const link =
        line >= 0 &&
        h("button.link", { type: "button", onclick: () => select(line) }, `Line ${line + 1}`);
      const place = path && [h("code", {}, path), ": "];
      faults.append(h("p.notice.bad", {}, link, " ", place, prose(message)));
    }
    faults.querySelector("button")?.click();
  }

  const elements = [field(label, h("div.editor", {}, numbers, area), { hint }), faults];
  return { elements, undo, open, set, select, showFaults, text: () => area.value };
}

/** The line of the deepest key on the way to a dotted path, or -1. */
function lineOf(text, path) {
  const wanted = `${path}.`.replace(/\.\d+(?=\.)/g, "");
  const leading = [...keysOf(text)].filter((key) => wanted.startsWith(`${key.path}.`));
  return leading.sort((first, second) => second.path.length - first.path.length)[0]?.line ?? -1;
}

/** Yield each key's line and dotted path. Braces nest keys, and outside them indentation does. */
function* keysOf(text) {
  let [above, braces] = [[], 0];
  for (const [line, content] of text.split("\n").entries()) {
    const tokens = content.replace(/(^|\s)#.*/, "").matchAll(/[{}]|["']?([\w.-]+)["']?\s*:/g);
    for (const { 0: token, 1: name, index } of tokens) {
      if (!name) {
        braces += token === "{" ? 1 : -1;
        continue;
      }
      const depth = braces ? 1000 * braces : index;
      above = [...above.filter((key) => key.depth < depth), { name, depth }];
      yield { line, path: above.map((key) => key.name).join(".") };
    }
  }
}
