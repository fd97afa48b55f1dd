// The uploaded files, to start a sweep from or to delete.

import { read, send } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, moment } from "../format.js";
import { keepFresh } from "../live.js";
import { pager } from "../parts/pager.js";
import { action, invitation, problem, setTitle, table } from "../parts/widgets.js";

const MAX_SWEEPS = 5;

export function datasetsPage(element, signal) {
  setTitle("Datasets");
  const [list, failures, pages] = [h("section.card"), h("div.notes"), pager("Newer", "Older")];

  async function remove(dataset) {
    if (!confirm(`Delete the dataset ${nameOf(dataset)}? It cannot be restored.`)) return;
    await send(`datasets/${dataset.id}`, { method: "DELETE" });
    reload();
  }

  const buttons = (dataset) =>
    h(
      "span.buttons",
      {},
      h("a.button", { href: formAddress(dataset) }, "New sweep"),
      action("button.danger", "Delete", () => remove(dataset), failures),
    );
  const columns = [
    { title: "Dataset", cell: (dataset) => h("span.name", {}, nameOf(dataset)) },
    { title: "Rows", number: true, cell: (dataset) => count(dataset.rows) },
    { title: "Columns", number: true, cell: (dataset) => count(dataset.columns.length) },
    { title: "Size", number: true, cell: (dataset) => bytes(dataset.size_bytes) },
    { title: "Used by", cell: sweepLinks },
    { title: "Uploaded", cell: (dataset) => h("span.soft", {}, moment(dataset.created_at)) },
    { title: "Actions", number: true, cell: buttons },
  ];

  async function refresh(signal) {
    const page = await read("datasets", { query: pages.query(), signal });
    pages.show(page);
    // Patching the rows would leave a button with the listener of the row that was there before.
    list.replaceChildren(
      page.items.length
        ? table("Datasets", columns, page.items)
        : invitation("No datasets", "Files that you upload are kept here.", "Upload a file"),
    );
    return true;
  }

  element.append(h("header.heading", {}, h("h1", {}, "Datasets")), failures, list, pages.element);
  const reload = keepFresh(refresh, 0, signal, (error) => list.replaceChildren(problem(error)));
}

const nameOf = ({ name, id }) => name ?? id;

const formAddress = ({ id, name }) =>
  `#/new?${new URLSearchParams({ dataset: id, ...(name && { dataset_file: name }) })}`;

function sweepLinks({ sweeps }) {
  const links = sweeps.slice(0, MAX_SWEEPS).map((id) => h("a", { href: `#/sweeps/${id}` }, id));
  const more = sweeps.length - links.length;
  if (!links.length) return h("span.soft", {}, "no sweep");
  return h("span.links", {}, links, more > 0 && `and ${count(more)} more`);
}
