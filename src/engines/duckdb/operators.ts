// The operators that the engine ran for a query, as a tree.
import type { Session } from "./session.ts";

export interface Operator {
  readonly name: string;
  /** A scan's table, or a join's type. */
  readonly detail?: string;
  readonly rows: number;
  /** The engine's own guess. */
  readonly estimatedRows?: number;
  /** Summed over its threads. */
  readonly ms: number;
  readonly inputs: readonly Operator[];
}

export interface Profile {
  readonly operators: readonly Operator[];
  readonly ms: number;
}

interface Reported {
  readonly type: string;
  readonly timing: number;
  readonly intermediate_rows: number;
  readonly extra_info: Readonly<Partial<Record<"Table" | "Join Type" | "Estimated Cardinality", string>>>;
  readonly children?: readonly Reported[];
}

const NOT_OF_THE_QUERY = new Set(["RESULT_COLLECTOR", "EXPLAIN_ANALYZE"]);
const SLIGHT_SECONDS = 0.001;

/** Runs a query and discards its rows. `tableNames` is by the engine's table name. */
export async function profileOf(
  session: Session,
  sql: string,
  tableNames: ReadonlyMap<string, string>,
): Promise<Profile> {
  const [[, json] = []] = await session.rows<[string, string]>(`EXPLAIN (ANALYZE, FORMAT json) ${sql}`);
  const report: { operator?: Reported[]; query?: { total_time: number } } = JSON.parse(json ?? "{}");
  function operatorsOf({ type, timing, intermediate_rows: rows, extra_info: info, children }: Reported): Operator[] {
    const inputs = children?.flatMap(operatorsOf) ?? [];
    if (NOT_OF_THE_QUERY.has(type) || (type === "PROJECTION" && timing < SLIGHT_SECONDS)) return inputs;
    const name = type.toLowerCase().replaceAll("_", " ");
    const detail = tableNames.get(info.Table?.split(".").at(-1) ?? "") ?? info["Join Type"]?.toLowerCase();
    const estimatedRows = Number(info["Estimated Cardinality"]) || undefined;
    return [{ name, detail, rows, estimatedRows, ms: timing * 1000, inputs }];
  }
  return { operators: report.operator?.flatMap(operatorsOf) ?? [], ms: (report.query?.total_time ?? 0) * 1000 };
}
