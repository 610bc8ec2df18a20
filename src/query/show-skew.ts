// SHOW SKEW: the values at which a join on each column would be split, from statistics and with no scan.
import { invalidInput } from "../base/errors.ts";
import { hotValues, type SkewSettings } from "../optimizer/skew/hot-values.ts";
import type { Relation } from "../plan/relation.ts";

export function skewListing(
  { name: table, columns, estimatedRows }: Relation,
  settings: SkewSettings,
): { names: string[]; rows: (string | number | null)[][] } {
  const rows = columns.flatMap(({ name, estimates }) => {
    if (!estimates) throw invalidInput(`SHOW SKEW takes a stored table; '${table}' has no statistics`);
    const hot = estimatedRows > 0 ? hotValues(estimates, settings) : [];
    return hot.map(({ value, share }) => [name, value, share.toFixed(3), Math.round(share * estimatedRows)]);
  });
  return { names: ["Field", "Value", "Share", "Estimated_rows"], rows };
}
