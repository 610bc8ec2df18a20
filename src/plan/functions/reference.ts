// The text of docs/functions.md.
import type { FunctionEntry } from "./entry.ts";
import { functionFamilies } from "./table.ts";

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

export function functionReference(): string {
  const sections = Object.entries(functionFamilies).map(
    ([family, entries]) =>
      `## ${family}\n\n| Name | Parameters | Result |\n| --- | --- | --- |\n${entries.map(row).join("")}`,
  );
  return [introduction, ...sections].join("\n");
}
