// OVER clauses.
import { invalidInput, type Span, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type * as syntax from "../../sql/syntax.ts";
import { call, type Expr, integer, isLiteral } from "../expr.ts";
import { convert } from "../functions/cast.ts";
import { TO_MILLIS } from "../functions/clock.ts";
import type { FrameBound, SortKey, WindowSpec } from "../plan.ts";
import { fixedMicros } from "../time.ts";
import { DOUBLE, isNumeric, isTime, TIMESTAMP } from "../types.ts";
import { bindExpression, type Site, sortKey } from "./expression.ts";
import { bindInterval } from "./interval.ts";

const boundOrder = ["unbounded preceding", "preceding", "current row", "following", "unbounded following"];

export function bindWindowSpec(node: syntax.WindowSpec, site: Site): WindowSpec {
  const spec = withBase(node, site.namedWindows ?? new Map());
  const partitionBy = spec.partitionBy.map((key) => bindExpression(key, site));
  const orderBy = spec.orderBy.map((item) => sortKey(bindExpression(item.value, site), item));
  if (!spec.frame) return { partitionBy, orderBy };
  const { unit, start, end } = spec.frame;
  if (
    start.kind === "unbounded following" ||
    end.kind === "unbounded preceding" ||
    boundOrder.indexOf(start.kind) > boundOrder.indexOf(end.kind)
  ) {
    throw invalidInput("This window frame ends before it starts", spec.at);
  }
  if (unit === "range" && ("offset" in start || "offset" in end)) {
    return { partitionBy, ...bindRange(start, end, orderBy, site, spec.at) };
  }
  const rows = (offset: syntax.Expression): Expr => constantOffset(offset, site, "bigint");
  return { partitionBy, orderBy, frame: { unit, start: bindBound(start, rows), end: bindBound(end, rows) } };
}

function withBase(spec: syntax.WindowSpec, named: ReadonlyMap<string, syntax.WindowSpec>): syntax.WindowSpec {
  if (spec.base === undefined) return spec;
  const found = named.get(spec.base);
  if (!found) throw invalidInput(`Window '${spec.base}' not found${suggestion(spec.base, named.keys())}`, spec.at);
  const base = withBase(found, new Map([...named].filter(([name]) => name !== spec.base)));
  if (spec.partitionBy.length > 0 || (spec.orderBy.length > 0 && base.orderBy.length > 0)) {
    throw invalidInput(`This window cannot change the PARTITION BY or ORDER BY of '${spec.base}'`, spec.at);
  }
  return { ...base, orderBy: [...base.orderBy, ...spec.orderBy], frame: spec.frame ?? base.frame };
}

function bindBound(bound: syntax.FrameBound, bindOffset: (offset: syntax.Expression) => Expr): FrameBound {
  return "offset" in bound ? { kind: bound.kind, offset: bindOffset(bound.offset) } : bound;
}

function constantOffset(node: syntax.Expression, site: Site, ...kinds: string[]): Expr {
  const offset = bindExpression(node, site);
  if (offset.kind === "literal" && kinds.includes(offset.type.kind) && Number(offset.value ?? -1) >= 0) return offset;
  throw invalidInput(
    `A frame's offset must be a constant ${kinds.length > 1 ? "number" : "integer"}, 0 or more`,
    node.at,
  );
}

/** A frame of values near the current row's. Times are ordered by their milliseconds, so that offsets are numbers. */
function bindRange(
  from: syntax.FrameBound,
  to: syntax.FrameBound,
  orderBy: readonly SortKey[],
  site: Site,
  at: Span,
): Pick<WindowSpec, "orderBy" | "frame"> {
  const [key, another] = orderBy;
  if (!key || another || !(isNumeric(key.expr.type) || isTime(key.expr.type))) {
    throw invalidInput("RANGE with an offset needs ORDER BY one number or time", at);
  }
  const byTime = isTime(key.expr.type);
  const bindOffset = (node: syntax.Expression): Expr => {
    if (!byTime) return constantOffset(node, site, "bigint", "double");
    const interval = bindInterval(node, site);
    if (interval && isLiteral(interval.count, 1n) && interval.period.months === 0n && interval.period.micros >= 0n) {
      return integer(fixedMicros(interval.period) / 1000n);
    }
    throw unsupported("Over a time, a frame's offset must be a constant INTERVAL of weeks, days or less", node.at);
  };
  const [start, end] = [bindBound(from, bindOffset), bindBound(to, bindOffset)];
  const hasFraction = [start, end].some((bound) => "offset" in bound && bound.offset.type.kind === "double");
  let { expr } = key;
  if (byTime) expr = call(TO_MILLIS, convert(expr, TIMESTAMP));
  else if (hasFraction) expr = convert(expr, DOUBLE);
  return { orderBy: [{ ...key, expr }], frame: { unit: "range", start, end } };
}
