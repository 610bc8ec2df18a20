// A join's hint. It may change the plan, never the rows.
import { invalidInput } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { columnsOf, touches } from "../columns.ts";
import { type Column, type Expr, type Literal, literal } from "../expr.ts";
import { conjunctsOf, EQUAL, operandsOf, SAME } from "../functions/logic.ts";
import { withinBits } from "../functions/mysql/cast.ts";
import { distinctExprs } from "../identity.ts";
import type { Join, JoinHint } from "../plan.ts";
import type { RelationColumn } from "../relation.ts";
import { isInteger, typeName } from "../types.ts";
import { bindExpression } from "./expression.ts";
import type { Scope } from "./scope.ts";
import { narrowIntegerName } from "./type-names.ts";

/** `scope` has the fields of both sides. */
export function bindJoinHint(node: syntax.Join, join: Join, scope: Scope): JoinHint | undefined {
  const { hint } = node;
  if (!hint) return undefined;
  checkApplies(hint, node);
  if (hint.kind !== "skew") return { kind: hint.kind };
  const key = scope.resolve(hint.column);
  const name = hint.column.parts.join(".");
  const bits = scope.matches(hint.column.parts)[0]?.origin?.bits;
  const values = hint.values.flatMap((value) => bindHotValue(value, { name, type: key.type, bits }, scope) ?? []);
  if (key.kind === "column" && isInJoinKey(key, join)) return { kind: "skew", key, values: distinctExprs(values) };
  scope.context.warn?.(`The skew hint is ignored: '${name}' is in no key of its join`);
  return undefined;
}

function checkApplies({ kind, at }: syntax.JoinHint, { type, on, using }: syntax.Join): void {
  if (kind === "broadcast" && (type === "full" || type.startsWith("right"))) {
    const reason = "each copy of the right side would decide alone which of its rows have a match";
    throw invalidInput(`A ${type.toUpperCase()} JOIN cannot take [broadcast]: ${reason}`, at);
  }
  if (kind !== "broadcast" && kind !== "unreorder" && !on && !using) {
    throw invalidInput(`A join without a condition cannot take [${kind}], which needs a key`, at);
  }
}

/** Nothing for a value that is no constant. */
function bindHotValue(node: syntax.Expression, key: RelationColumn, scope: Scope): Literal | undefined {
  const given = bindExpression(node, { scope, clause: "a skew hint" });
  if (given.kind !== "literal") return undefined;
  if (given.value === null) return literal(null, key.type);
  const converted = scope.cast(given, key.type);
  const value = key.bits ? withinBits(converted, key.bits) : converted;
  if (value.kind !== "literal") return undefined;
  const losesFraction = isInteger(key.type) && !Number.isInteger(Number(given.value)) && Number(given.value);
  if (value.value !== null && !losesFraction) return value;
  const written = node.kind === "literal" ? node.text : given.value;
  const type = key.bits ? narrowIntegerName(key.bits) : typeName(key.type);
  throw invalidInput(`The skew value '${written}' does not fit '${key.name}', which is ${type}`, node.at);
}

function isInJoinKey(column: Column, { left, right, condition }: Join): boolean {
  const sideOf = (expr: Expr): number => Number(touches(left, expr)) - Number(touches(right, expr));
  return conjunctsOf(condition).some((term) => {
    const pair = operandsOf(term, EQUAL) ?? operandsOf(term, SAME);
    return pair && sideOf(pair[0]) * sideOf(pair[1]) === -1 && columnsOf(term).has(column);
  });
}
