// Druid makes its groups in the order of their keys, and its users' queries rely on that in two places.
import type * as syntax from "../../sql/syntax.ts";
import type { Expr } from "../expr.ts";
import { ascending, type WindowCall } from "../plan.ts";

const positional = new Set(["lag", "lead", "ntile", "row_number"]);
const timeFloors = new Set(["CEIL", "DATE_TRUNC", "FLOOR", "TIME_CEIL", "TIME_FLOOR"]);

/** A window over groups that counts rows, and has no ORDER BY to count them in. */
export function inGroupOrder(call: WindowCall, keys: readonly Expr[]): WindowCall {
  const { orderBy, frame } = call.over;
  if (orderBy.length > 0 || !(frame?.unit === "rows" || positional.has(call.fn.name))) return call;
  return { ...call, over: { ...call.over, orderBy: keys.map(ascending) } };
}

/** A time series, whose only key is a floor of time, comes in the order of time unless it asks for another. */
export function inTimeOrder(query: syntax.Query): syntax.Query {
  const { body, orderBy, at } = query;
  const [grouping, another] = (body.kind === "select" && orderBy.length === 0 && body.groupBy) || [];
  if (body.kind !== "select" || grouping?.kind !== "keys" || grouping.keys.length !== 1 || another) return query;
  const place = body.items.findIndex((item) => item.kind === "star" || isTimeFloor(item.value));
  if (body.items[place]?.kind !== "value") return query;
  const value: syntax.Literal = { kind: "literal", form: "number", text: String(place + 1), at };
  return { ...query, orderBy: [{ value, descending: false }] };
}

function isTimeFloor(node: syntax.Expression): boolean {
  return node.kind === "call" && timeFloors.has(node.name) && node.args.length > 1;
}
