import type { Primitive } from "../../plan/expr.ts";
import { placeholders, primitive } from "../../plan/functions/entry.ts";
import { BOOLEAN } from "../../plan/types.ts";

/**
 * Like IN, but never NULL. The engine cannot see into it either. It takes all values to be equally common, and so
 * would expect few rows of a hot one, and build its hash table of them.
 */
export const IS_HOT: Primitive = primitive(
  "is_hot",
  BOOLEAN,
  // The engine would make a join of `IN` with a subquery, which is how a hot text's code is found.
  ({ args }) =>
    args[1]?.kind === "subquery"
      ? `COALESCE($0 = ${placeholders(1, args.length, " OR $0 = ")}, FALSE)`
      : `COALESCE($0 IN (${placeholders(1, args.length)}), FALSE)`,
  { spark: ({ args }) => `COALESCE($0 IN (${placeholders(1, args.length)}), FALSE)`, seesNulls: true },
);
