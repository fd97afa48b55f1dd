// What the server read from an uploaded file.

import { h } from "../dom.js";
import { count, counted, sentence, value } from "../format.js";
import { notice, prose, shortTable } from "../parts/widgets.js";

const COLUMNS = [
  { title: "Column", cell: (column) => column.name },
  { title: "Kind", cell: (column) => column.kind },
  { title: "Missing", number: true, cell: (column) => count(column.missing) },
  { title: "First", number: true, cell: (column) => value(column.first ?? undefined) },
  { title: "Mean", number: true, cell: (column) => value(column.mean ?? undefined) },
];

export function preview({ rows, columns, series, calendar, parts, notes }) {
  const facts = [
    calendar && `Steps of ${calendar.interval}`,
    series?.column && `${count(series.count)} series`,
    ...parts.map(({ name, first, last }) => `${name} from ${first} to ${last}`),
  ].filter(Boolean);
  return [
    h("p", { role: "status" }, `${counted(rows, "row")}, ${counted(columns.length, "column")}`),
    shortTable("What was read", COLUMNS, columns, "column"),
    facts.length ? h("p.soft", {}, prose(sentence(facts.join("; ")))) : "",
    notice(notes),
  ];
}
