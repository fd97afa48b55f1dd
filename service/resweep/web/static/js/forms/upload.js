// A field that uploads a file, with the options for reading it. It belongs inside a form.

import { remember, setting } from "../address.js";
import { send } from "../api.js";
import { h } from "../dom.js";
import { newestOnly } from "../live.js";
import { clearFaults, field, markFault } from "./form.js";

const READING = [
  ["sheet", "Sheet", "the first"],
  ["encoding", "Encoding", "utf-8"],
  ["separator", "Separator", "automatic"],
  ["decimal", "Decimal mark", "automatic"],
  ["date_format", "Date format", "such as %d/%m/%Y"],
];

/** The upload's id is kept as the setting `key`, and the file's name as `key_file`.
 * `onChange` is called when the id goes and when a new one comes. */
export function uploadField(label, key, onChange, signal, about) {
  const nameKey = `${key}_file`;
  const input = h("input", { type: "file", onchange: choose });
  const shownName = h("span.soft", { role: "status" });
  const clear = h("button.link", { type: "button", onclick: () => upload(null) }, "Remove");
  const picker = h("div.picker", {}, input, h("span.button", {}, "Choose"), shownName, clear);
  const own = field(label, picker, about);
  const options = READING.map(([name, title, placeholder]) =>
    field(title, h("input", { name, placeholder, onchange: readAgain })),
  );
  const details = h("details", {}, h("summary", {}, "How to read it"), h("div.row", {}, options));
  const element = h("div.upload", {}, own, details);
  const next = newestOnly(signal);
  let file;
  /** The id of the latest upload, if this field was the first to store it. */
  let added;
  /** Uploads wait for each other, so that none is deleted while another stores the same data. */
  let queue = Promise.resolve();

  function showName(name) {
    shownName.textContent = name || "or drop a file here";
    clear.hidden = !name;
  }

  function choose() {
    if (input.files.length) upload(input.files[0]);
    // Otherwise choosing the same file again, after it has changed, would go unnoticed.
    input.value = "";
  }

  function readAgain() {
    if (file) return upload(file);
    clearFaults(element);
    if (setting(key)) markFault(own, "Choose the file again, so that it is read this way.");
  }

  async function upload(chosen) {
    const signal = next();
    file = chosen;
    clearFaults(element);
    remember({ [key]: "", [nameKey]: "" });
    showName(file && `Reading ${file.name}…`);
    onChange();
    const turn = queue.then(() => signal.aborted || replaceStored(chosen));
    queue = turn.catch(() => {});
    try {
      const id = await turn;
      if (signal.aborted || !chosen) return;
      remember({ [key]: id, [nameKey]: chosen.name });
      onChange();
    } catch (error) {
      if (signal.aborted) return;
      markFault(own, error.errors?.[0]?.message ?? error.message);
      details.open = true;
    }
    showName(chosen.name);
  }

  /** Store the file, if there is one, and delete what this field stored before. */
  async function replaceStored(chosen) {
    const answer = chosen && (await store(chosen));
    const id = answer && (await answer.json()).id;
    if (id === added) return id;
    const earlier = added;
    added = answer?.headers.get("Already-Stored") === "false" ? id : undefined;
    // The server refuses if a sweep has come to use it.
    if (earlier) await send(`datasets/${earlier}`, { method: "DELETE" }).catch(() => {});
    return id;
  }

  async function store(chosen) {
    const given = [...details.querySelectorAll("input")].map(({ name, value }) => [name, value]);
    const query = { name: chosen.name, ...Object.fromEntries(given) };
    // A browser refuses to read a file that has changed since it was chosen.
    const body = await chosen.arrayBuffer().catch(() => {
      throw new Error("the file has changed or cannot be read: choose it again");
    });
    return send("datasets", { method: "POST", body, query });
  }

  showName(setting(nameKey) || setting(key));
  return element;
}
