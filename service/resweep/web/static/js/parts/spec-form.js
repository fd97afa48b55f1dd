// An editor for a whole spec, which starts from an example.

import { h } from "../dom.js";
import { field, form } from "./form.js";
import { problem } from "./widgets.js";

const FIRST = "first-sweep";

export function specForm(examples, submit) {
  const editor = h("textarea", { rows: 22, spellcheck: "false" });
  const faults = h("div.notes", { role: "alert" });
  const list = h(
    "select",
    { onchange: load },
    examples.map(({ name }) => h("option", { selected: name === FIRST }, name)),
  );

  function load() {
    editor.value = examples[list.selectedIndex]?.yaml ?? "";
    faults.replaceChildren();
  }

  function select(line) {
    const lines = editor.value.split("\n");
    const start = lines.slice(0, line).join("\n").length + Math.sign(line);
    editor.focus();
    editor.setSelectionRange(start, start + lines[line].length);
  }

  function showFaults(error) {
    editor.ariaInvalid = "true";
    if (!error.errors?.length) return faults.append(problem(error));
    for (const { path, message } of error.errors) {
      const line = lineOf(editor.value, path);
      const link =
        line >= 0 &&
        h("button.link", { type: "button", onclick: () => select(line) }, `Line ${line + 1}`);
      faults.append(h("p.notice.bad", {}, link, " ", path && [h("code", {}, path), ": "], message));
    }
    faults.querySelector("button")?.click();
  }

  const element = form(
    "From an example",
    () => submit(editor.value, "application/yaml"),
    showFaults,
    field("Example", list),
    field("Spec", editor, { hint: "YAML or JSON. Change whatever you like." }),
    faults,
    h("div.buttons", {}, h("button.primary", {}, "Start this spec")),
  );
  load();

  function open(spec) {
    list.selectedIndex = -1;
    editor.value = JSON.stringify(spec, null, 2);
    select(0);
  }

  return { element, open };
}

/** The line of the deepest key of a dotted path that the text spells out, or -1. */
function lineOf(text, path) {
  const lines = text.split("\n").map((line) => line.replace(/(^|\s)#.*/, "").split(/[^\w-]+/));
  let found = -1;
  for (const key of path.split(".").filter(Boolean)) {
    const line = lines.findIndex((words, index) => index >= found && words.includes(key));
    if (line < 0) break;
    found = line;
  }
  return found;
}
