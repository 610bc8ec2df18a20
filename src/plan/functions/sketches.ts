// Sketches that one expression both makes and reads. Each is the array of its values, so what it tells is exact.
import { invalidInput, unsupported } from "../../base/errors.ts";
import { call, double, type Expr, type Primitive } from "../expr.ts";
import { UTC } from "../time.ts";
import { arrayOf, BIGINT, DOUBLE, sameType, VARCHAR } from "../types.ts";
import { ARRAY_AGG } from "./aggregates.ts";
import { DIVIDE, SUBTRACT } from "./arithmetic.ts";
import { arrayOfValues, elementType } from "./arrays.ts";
import { convert } from "./cast.ts";
import { unify } from "./coerce.ts";
import { checkedShare, type FunctionEntry, numberOf, type Parameter, primitive, typeOfFirst } from "./entry.ts";

const ofSets = (name: string, duckdb: string): Primitive =>
  primitive(name, typeOfFirst, duckdb, { seesNulls: true, cost: 100 });

const VALUES_OF_CELLS = primitive("flatten", arrayOf(VARCHAR), "flatten($0)", { cost: 30 });
const AS_SET = ofSets("set", "list_distinct(COALESCE($0, []))");
const UNION = ofSets("set_union", "list_distinct(list_concat($0, $1))");
const INTERSECTION = ofSets("set_intersection", "list_intersect($0, $1)");
/** Counted with the second set twice, a value that only the first has is seen once. */
const DIFFERENCE = ofSets(
  "set_difference",
  "COALESCE([seen.key FOR seen IN map_entries(list_histogram(list_concat($0, $1, $1))) IF seen.value = 1], [])",
);
const COUNT = primitive("count_elements", BIGINT, "COALESCE(list_count($0), 0)", { seesNulls: true });
const BELOW = primitive("below", typeOfFirst, "list_filter($0, lambda item: item < $1)", { cost: 100 });
const QUANTILE = primitive("quantile", DOUBLE, "list_aggregate($0, 'quantile_disc', $1)", { cost: 100 });

function sketch(value: Expr): Expr {
  if (value.type.kind === "array") return value;
  throw unsupported(
    "Stored sketches are not supported; make this one in place, as in THETA_SKETCH_ESTIMATE(DS_THETA(x))",
  );
}

const sizeOf = (values: Expr): Expr => convert(call(COUNT, values), DOUBLE);

function combining(names: string, operation: Primitive, doc: string): FunctionEntry {
  return {
    names,
    params: ["first: any", "...more: any"],
    doc,
    readsSketch: true,
    givesSketch: true,
    bind(_, ...args) {
      // Constants for the size and the form may come first.
      const sets = args
        .slice(
          Math.max(
            0,
            args.findIndex(({ kind }) => kind !== "literal"),
          ),
        )
        .map(sketch);
      return unify(sets, UTC).reduce((a, b) => call(operation, a, b));
    },
  };
}

function ofQuantiles(
  names: string,
  param: Parameter,
  doc: string,
  bind: (values: Expr, ...args: Expr[]) => Expr,
): FunctionEntry {
  return {
    names,
    params: ["sketch: any", param],
    doc,
    readsSketch: true,
    bind(_, values, ...args) {
      if (sameType(elementType(sketch(values)), DOUBLE)) return bind(values, ...args);
      throw invalidInput(`${names} takes a sketch of DS_QUANTILES_SKETCH`);
    },
  };
}

/** How many values lie below each point, and then how many there are. */
function countsBelow(values: Expr, points: readonly Expr[]): Expr[] {
  if (!points.every((point, place) => (numberOf(point) ?? Number.NaN) > (numberOf(points[place - 1]) ?? -Infinity))) {
    throw invalidInput("Split points must be numbers in ascending order");
  }
  return [...points.map((point) => call(BELOW, values, point)), values].map(sizeOf);
}

const quantile = (values: Expr, share: Expr): Expr => call(QUANTILE, values, checkedShare(share));
const listed = (numbers: readonly Expr[]): Expr => arrayOfValues(numbers, UTC);

export const sketchFunctions: readonly FunctionEntry[] = [
  {
    kind: "aggregate",
    names: "DS_HLL, DS_THETA",
    params: ["value: any", "...accuracy: any"],
    doc: "The set of the values, for the functions below. No sketch can be stored, selected or passed out of a subquery.",
    impliesDistinct: true,
    givesSketch: true,
    bind(context, value) {
      const values = context.aggregate(ARRAY_AGG, value);
      return call(AS_SET, value.type.kind === "multi" ? call(VALUES_OF_CELLS, values) : values);
    },
  },
  {
    names: "HLL_SKETCH_ESTIMATE, THETA_SKETCH_ESTIMATE",
    params: ["sketch: any", "round?: const boolean"],
    doc: "The exact size of a set, as a DOUBLE.",
    readsSketch: true,
    bind: (_, set) => sizeOf(sketch(set)),
  },
  combining("HLL_SKETCH_UNION, THETA_SKETCH_UNION", UNION, "The values that any of the sets has."),
  combining("THETA_SKETCH_INTERSECT", INTERSECTION, "The values that every set has."),
  combining("THETA_SKETCH_NOT", DIFFERENCE, "The values that only the first set has."),
  {
    kind: "aggregate",
    names: "DS_QUANTILES_SKETCH",
    params: ["x: double", "...accuracy: any"],
    doc: "The numbers, for the functions below.",
    givesSketch: true,
    bind: (context, value) => context.aggregate(ARRAY_AGG, value),
  },
  ofQuantiles("DS_GET_QUANTILE", "share: const double", "The exact quantile.", quantile),
  ofQuantiles("DS_GET_QUANTILES", "...shares: const double", "An array of exact quantiles.", (values, ...shares) =>
    listed(shares.map((share) => quantile(values, share))),
  ),
  ofQuantiles("DS_RANK", "x: const double", "The share of the numbers that are below `x`.", (values, point) =>
    call(DIVIDE, sizeOf(call(BELOW, values, point)), sizeOf(values)),
  ),
  ofQuantiles("DS_CDF", "...points: const double", "The share below each point, and then 1.", (values, ...points) =>
    listed(countsBelow(values, points).map((count) => call(DIVIDE, count, sizeOf(values)))),
  ),
  ofQuantiles(
    "DS_HISTOGRAM",
    "...points: const double",
    "How many lie below the first point, from each point up to the next, and from the last on.",
    (values, ...points) =>
      listed(
        countsBelow(values, points).map((count, place, all) => call(SUBTRACT, count, all[place - 1] ?? double(0))),
      ),
  ),
];
