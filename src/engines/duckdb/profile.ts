import { type Operator, profileOf } from "./operators.ts";
import type { Session } from "./session.ts";

function describe({ name, detail, rows, ms, inputs }: Operator, indent: string): string[] {
  const line = `${indent}${name}${detail ? `, ${detail}` : ""}  (${rows.toLocaleString("en-US")} rows, ${ms.toFixed(1)} ms)`;
  return [line, ...inputs.flatMap((input) => describe(input, `${indent}  `))];
}

/** What `profileOf` finds, as lines of text. */
export async function profile(
  session: Session,
  sql: string,
  tableNames: ReadonlyMap<string, string>,
): Promise<string[]> {
  const { operators, ms } = await profileOf(session, sql, tableNames);
  return [
    ...operators.flatMap((operator) => describe(operator, "")),
    `${ms.toFixed(1)} ms in all; an operator's time is summed over its threads`,
  ];
}
