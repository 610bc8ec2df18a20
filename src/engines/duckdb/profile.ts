import type { Session } from "./session.ts";

interface Operator {
  readonly type: string;
  readonly timing: number;
  readonly intermediate_rows: number;
  readonly extra_info: { readonly Table?: string; readonly "Join Type"?: string };
  readonly children?: readonly Operator[];
}

const NOT_OF_THE_QUERY = new Set(["RESULT_COLLECTOR", "EXPLAIN_ANALYZE"]);
const SLIGHT_SECONDS = 0.001;

/** Runs a query, discards its rows, and describes the operators that ran. `tableNames` is by the engine's table name. */
export async function profile(
  session: Session,
  sql: string,
  tableNames: ReadonlyMap<string, string>,
): Promise<string[]> {
  const [[, json] = []] = await session.rows<[string, string]>(`EXPLAIN (ANALYZE, FORMAT json) ${sql}`);
  const report: { operator?: Operator[]; query?: { total_time: number } } = JSON.parse(json ?? "{}");
  const millis = (seconds: number): string => `${(seconds * 1000).toFixed(1)} ms`;
  const describe = (
    { type, timing, intermediate_rows: rows, extra_info: info, children = [] }: Operator,
    indent: string,
  ): string[] => {
    if (NOT_OF_THE_QUERY.has(type) || (type === "PROJECTION" && timing < SLIGHT_SECONDS))
      return children.flatMap((child) => describe(child, indent));
    const detail = tableNames.get(info.Table?.split(".").at(-1) ?? "") ?? info["Join Type"]?.toLowerCase();
    const line = `${indent}${type.toLowerCase().replaceAll("_", " ")}${detail ? `, ${detail}` : ""}  (${rows.toLocaleString("en-US")} rows, ${millis(timing)})`;
    return [line, ...children.flatMap((child) => describe(child, `${indent}  `))];
  };
  const operators = (report.operator ?? []).flatMap((operator) => describe(operator, ""));
  return [
    ...operators,
    `${millis(report.query?.total_time ?? 0)} in all; an operator's time is summed over its threads`,
  ];
}
