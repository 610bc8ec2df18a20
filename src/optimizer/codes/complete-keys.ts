import { provides } from "../../plan/columns.ts";
import { type Expr, literal, newColumn } from "../../plan/expr.ts";
import { factsAt } from "../../plan/facts.ts";
import { coalesce, EQUAL, equal, operandsOf } from "../../plan/functions/logic.ts";
import { type Join, join, type Plan, unionAll } from "../../plan/plan.ts";
import { neverNull } from "../../plan/ranges.ts";
import { CODE } from "../../plan/types.ts";
import type { Run } from "../driver.ts";
import { completionCosts } from "../estimates/cost.ts";
import { type Coded, entriesOf } from "./coded.ts";

/** Stands for NULL, and is no dictionary's code. */
const NO_CODE = literal(-1n, CODE);

/**
 * The engine looks rows up by direct index only in an inner join. A dictionary has every code that the left side can
 * hold, so the left or anti join is done on the dictionary, and the many rows then join its outcome, losing none.
 */
export function completeKeys(original: Join, coded: Join, codes: Coded["codes"], { judge, fired }: Run): Plan {
  const { type, left, right, condition } = coded;
  const operands: readonly Expr[] = operandsOf(condition, EQUAL) ?? [];
  const code = [...codes.values()].find(({ column }) => operands.includes(column) && provides(left, column));
  const other = operands.find((operand) => operand !== code?.column);
  if ((type !== "left" && type !== "anti") || !code || other?.kind !== "column" || !provides(right, other))
    return coded;
  if (!judge.pays(...completionCosts(original, code.dictionary))) return coded;
  fired("complete-keys");
  const entries = entriesOf(code.dictionary);
  const through = (keys: Plan, key: Expr, own: Expr): Join => ({
    ...coded,
    type: "inner",
    right: join(type, keys, right, equal(key, other)),
    condition: equal(own, key),
  });
  if (neverNull(code.column, factsAt(left))) return through(entries.scan, entries.code, code.column);
  const [every, none] = [newColumn("code", CODE), newColumn("code", CODE)];
  const withNull = unionAll(
    [every],
    [
      { input: entries.scan, columns: [entries.code] },
      { input: { kind: "values", columns: [none], rows: [[NO_CODE]] }, columns: [none] },
    ],
  );
  return through(withNull, every, coalesce(code.column, NO_CODE));
}
