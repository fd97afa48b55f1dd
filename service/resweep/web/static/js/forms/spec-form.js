// A form for a whole spec, which starts from an example.

import { remember, setting } from "../address.js";
import { h } from "../dom.js";
import { editor } from "./editor.js";
import { field, form } from "./form.js";

const FIRST = "first-sweep";
const OWN = { name: "your own spec", yaml: "" };

export function specForm(examples, start) {
  const all = [...examples, OWN];
  const spec = editor("Spec", "YAML or JSON. Your changes are kept until you close this tab.", 22);
  const list = h(
    "select",
    { onchange: () => choose(list.value) },
    all.map(({ name }) => h("option", {}, name)),
  );

  function show() {
    const named = (wanted) => all.find(({ name }) => name === wanted);
    const { name, yaml } = named(setting("example")) ?? named(FIRST);
    list.value = name;
    spec.open(name, yaml);
  }

  function choose(example) {
    remember({ example });
    show();
  }

  function open(document) {
    const text = JSON.stringify(document, null, 2);
    choose(OWN.name);
    if (!spec.text() || spec.text() === text || confirm("Replace your own spec in the editor?"))
      spec.set(text);
    spec.select(0);
  }

  const element = form(
    "From an example",
    () => start(spec.text(), "application/yaml"),
    spec.showFaults,
    field("Example", list),
    spec.elements,
    h("div.buttons", {}, h("button.primary", {}, "Start this spec"), spec.undo),
  );
  show();
  return { element, open };
}
