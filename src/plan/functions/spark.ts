// How a call is written in Spark's SQL. A form gives the embedded engine's answer, in exactly the call's type.
// Forms take Spark to be in ANSI mode and in UTC, with LARGEINT as DECIMAL(38,0).
import { type Call, type Expr, isLiteral } from "../expr.ts";
import type { AggregateCall, WindowCall } from "../plan.ts";
import { isNested } from "../types.ts";

/** Undefined if the call cannot run on Spark. */
export function sparkTemplate(call: Call): string | undefined {
  const { spark } = call.fn;
  return typeof spark === "function" ? spark(call) : spark;
}

/** In the template, each `$W` is the place of the OVER clause, if there is one. */
export function sparkAggregate(call: AggregateCall | WindowCall): { template: string; args: Expr[] } | undefined {
  const { fn, orderBy, filter } = call;
  const isWindow = "over" in call;
  const isDistinct = call.distinct && !fn.duplicateSafe;
  const isFiltered = !isLiteral(filter, true);
  // Over a window Spark takes neither DISTINCT nor FILTER.
  if (isWindow && isDistinct) return undefined;
  const args = [...call.args, ...orderBy.map(({ expr }) => expr), ...(isFiltered ? [filter] : [])];
  const condition = `$${args.length - 1}`;
  const apply = (shape: string, value = "$0"): string => {
    if (isWindow) return `${shape.replace("?", () => (isFiltered ? `if(${condition}, ${value}, NULL)` : value))}$W`;
    const head = shape.replace("?", () => (isDistinct ? `DISTINCT ${value}` : value));
    return isFiltered ? `${head} FILTER (WHERE ${condition})` : head;
  };
  const form = typeof fn.spark === "string" ? apply(fn.spark) : fn.spark?.(call, apply);
  return form === undefined ? undefined : { template: `CAST(${form} AS $T)`, args };
}

/** Within an array Spark orders NULL first, and the embedded engine last. */
export function ordersAlike({ args }: { readonly args: readonly Expr[] }): boolean {
  return !args.some(({ type }) => isNested(type));
}

/** Text that a form works out, as a literal. It is escaped so far that no quote or placeholder can be read into it. */
export function sparkText(value: string): string {
  return `'${value.replace(/[^\w ()*+,./:<=>?[\]^|-]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)}'`;
}
