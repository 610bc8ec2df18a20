// The conversions that Spark's own CAST would make differently.
import { present } from "../../base/errors.ts";
import type { Call } from "../expr.ts";
import { isFloating, type SqlType } from "../types.ts";
import { oneLine } from "./entry.ts";

const typeOfArgument = ({ args }: Call): SqlType => present(args[0]).type;

/** Spark makes a DECIMAL of a double's shortest digits, and cuts a fraction off where the embedded engine rounds it. */
export function sparkCast(made: Call): string | undefined {
  const [from, to] = [typeOfArgument(made), made.type];
  const isExact = isFloating(to) || !(isFloating(from) || (from.kind === "decimal" && to.kind === "bigint"));
  return isExact ? "CAST($0 AS $T)" : undefined;
}

export function sparkTryCast(made: Call): string | undefined {
  const { type } = made;
  if (type.kind === "float")
    return "CASE WHEN abs(float($0)) <> double('inf') OR abs($0) = double('inf') THEN float($0) END";
  if (!isFloating(typeOfArgument(made))) return "try_cast($0 AS $T)";
  if (type.kind !== "decimal" || type.precision > 15 || typeOfArgument(made).kind === "float") return undefined;
  return `try_cast(round($0 * 1e${type.scale}) / 1e${type.scale} AS $T)`;
}

export function sparkTruncate(made: Call): string | undefined {
  if (!isFloating(typeOfArgument(made))) return "try_cast($0 - $0 % 1 AS $T)";
  return made.type.kind === "bigint" ? `CASE WHEN $0 < ${2 ** 63}D THEN try_cast($0 AS $T) END` : undefined;
}

// Spark's casts also take "1f" and hexadecimal.
export const sparkTextToNumber = (number: string): string =>
  oneLine(String.raw`CASE WHEN $0 RLIKE '^\\s*[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?\\s*\\z' THEN ${number}
    ELSE try_cast(CASE $0 WHEN 'true' THEN 1D WHEN 'false' THEN 0D
    WHEN 'Infinity' THEN double('inf') WHEN '-Infinity' THEN double('-inf') END AS $T) END`);

// Before version 19, Java writes some large numbers with more digits than they need.
export const sparkFloatingToText = (made: Call): string =>
  oneLine(String.raw`CASE WHEN $0 IS NULL OR abs($0) < 1e7 OR abs($0) >= double('inf') THEN string($0)
    ELSE regexp_replace(get(filter(transform(sequence(1, 17), n -> format_string('%.' || n || 'E', $0)),
    shown -> CAST(shown AS ${typeOfArgument(made).kind}) = $0), 0), '\\+0?', '') END`);
