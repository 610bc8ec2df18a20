// The text of docs/functions.md.
import type { FunctionEntry } from "./entry.ts";
import { functionFamilies, mysqlFamilies, mysqlSynonyms } from "./table.ts";

const introduction = `# Functions

<!-- Generated from src/plan/functions by \`npm run build && node scripts/document-functions.mjs\`, then formatted. -->

Names may be written in any case. Unless its line says otherwise, a scalar function gives NULL for a NULL argument, and
an aggregate skips NULLs. [sql.md](sql.md) has the clauses, the types and the differences from Druid.

- An argument is converted to its parameter's kind as CAST would. \`?\` marks one that may be left out, \`...\` any number
  of them, and \`const\` one that must be a constant.
- A scalar function is applied to each value of multi-value text, unless the parameter is \`array\`, \`multi\` or \`any\`.
- Every aggregate but GROUPING takes DISTINCT, ORDER BY, \`FILTER (WHERE …)\` and OVER. \`maxBytes\` and \`accuracy\` are
  accepted and change nothing.
`;

function row({ names, params, doc }: FunctionEntry): string {
  const cells = [names.replace(/[^, ][^,]*/g, "`$&`"), params.map((param) => `\`${param}\``).join(", "), doc];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
}

function sections(families: typeof functionFamilies, heading: string): string[] {
  return Object.entries(families).map(
    ([family, entries]) =>
      `${heading} ${family}\n\n| Name | Parameters | Result |\n| --- | --- | --- |\n${entries.map(row).join("")}`,
  );
}

const mysqlIntroduction = `## In the MySQL dialect

These add to the functions above, or take their place. [starrocks.md](starrocks.md) has the rest of the dialect.
\`DATE_ADD(time, INTERVAL n unit)\`, DATE_SUB, ADDDATE and SUBDATE are \`+\` and \`-\`; a bare number counts days.

| Name | The same as |
| --- | --- |
${Object.entries(mysqlSynonyms)
  .map(([name, other]) => `| \`${name}\` | \`${other}\` |\n`)
  .join("")}`;

export function functionReference(): string {
  return [introduction, ...sections(functionFamilies, "##"), mysqlIntroduction, ...sections(mysqlFamilies, "###")].join(
    "\n",
  );
}
