// The text of docs/functions.md.

import type { FunctionEntry } from "./entry.ts";
import { functionFamilies, mysqlFamilies, mysqlSynonyms } from "./table.ts";

const introduction = `# Functions

<!-- Generated from src/plan/functions by \`npm run build && node scripts/document-functions.mjs\`, then formatted. -->

Names may be written in any case. Unless its line says otherwise, a scalar function gives NULL for a NULL argument, and
an aggregate skips NULLs. [sql.md](sql.md) has the clauses and the types.

- An argument is converted to its parameter's kind as CAST would. \`?\` marks one that may be left out, \`...\` any number
  of them, and \`const\` one that must be a constant.
- A scalar function is applied to each value of multi-value text, unless the parameter is \`array\`, \`multi\` or \`any\`.
- Every aggregate but GROUPING takes DISTINCT, ORDER BY, \`FILTER (WHERE …)\` and OVER. \`maxBytes\` and \`accuracy\` are
  accepted and change nothing.
`;

const onSpark = `## On Spark

A call runs on Spark only if it gives the embedded engine's answer there. These are refused by name:

- JSON values and functions, sketches, and a CAST of an array to text;
- a regular expression that varies by row, has a flag other than \`i\` and \`s\`, or names a script such as \`\\p{Greek}\`;
- LIKE with an escape character and a pattern that varies by row, \`%f\` and \`%e\` in STRING_FORMAT, and parsing a week or a day of the year;
- \`<\`, MIN, MAX and their kin on arrays; DISTINCT and quantiles over a window;
- integer division of LARGEINT, and \`/\` of a DECIMAL with over 12 places; a DOUBLE as a DECIMAL of over 15 digits, or as text in the MySQL dialect;
- ARRAY_QUANTILE, DECODE_BASE64_UTF8, the two BITWISE_CONVERT functions, and the MySQL dialect's ARRAY_SLICE, RAND and UUID.

The engines can differ in the last digits of a DOUBLE from a sum, a logarithm or the like, and in whether a variance
that overflows is infinite or NaN. Each has its own time zone and Unicode tables. Years outside 1 to 9999 were not compared.
A DECIMAL quotient of over 18 whole digits may overflow on Spark, which is an error.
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
  return [
    introduction,
    ...sections(functionFamilies, "##"),
    mysqlIntroduction,
    ...sections(mysqlFamilies, "###"),
    onSpark,
  ].join("\n");
}
