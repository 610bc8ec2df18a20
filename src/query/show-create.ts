// The statement that would make a table or a view again.
import type { ColumnDescription, TableDescription } from "../sources/mysql/describe.ts";
import { ENGINE } from "../sources/mysql/describe.ts";
import { quoteName, quoteText } from "../sql/quote.ts";
import { definitionOf } from "./views/definition.ts";

const listOf = (columns: readonly ColumnDescription[]): string => columns.map(({ name }) => quoteName(name)).join(", ");

/** Laid out as MySQL does it, since tools such as SQLAlchemy read it line by line. */
export function createStatement(table: TableDescription): string {
  const { view, declared } = table.stored ?? {};
  const columns = table.columns();
  if (table.stored?.materialized) return definitionOf(table.stored);
  if (view) return `CREATE VIEW ${quoteName(table.name)} (${listOf(columns)}) AS ${view.sql}`;
  const keys = columns.filter(({ isKey }) => isKey);
  const key = keys.length > 0 && `${declared?.kind} KEY (${listOf(keys)})`;
  // They find a primary key only on a line of its own, and take nothing after it.
  const isPrimary = declared?.kind === "PRIMARY";
  const elements = [...columns.map(columnLine), ...(declared?.refusesRepeats ? [key] : [])];
  const options = [
    `ENGINE=${ENGINE}`,
    !isPrimary && key,
    table.comment && `COMMENT=${quoteText(table.comment)}`,
    declared?.layout,
  ];
  return [
    `CREATE TABLE ${quoteName(table.name)} (`,
    elements.map((element) => `  ${element}`).join(",\n"),
    `) ${options
      .filter(Boolean)
      .join(" ")
      .replace(/\s*\n\s*/g, " ")}`,
    ...(isPrimary && !declared.refusesRepeats ? [`  ${key}`] : []),
  ].join("\n");
}

function columnLine({ name, typeText, merge, notNull, default: initial, comment }: ColumnDescription): string {
  return [
    quoteName(name),
    typeText,
    merge,
    notNull ? "NOT NULL" : "NULL",
    initial && `DEFAULT ${initial === "now" ? "CURRENT_TIMESTAMP" : quoteText(initial.text)}`,
    comment && `COMMENT ${quoteText(comment)}`,
  ]
    .filter(Boolean)
    .join(" ");
}
