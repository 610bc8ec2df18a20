// StarRocks' functions of arrays. Places count from 1.
import { type Call, call, type Primitive } from "../../expr.ts";
import { arrayOf, isNested, VARCHAR } from "../../types.ts";
import { elementType } from "../arrays.ts";
import { cast } from "../cast.ts";
import { type FunctionEntry, oneLine, primitive, scalar, typeOfFirst } from "../entry.ts";

function ofArray(
  names: string,
  returns: Primitive["returns"],
  duckdb: string,
  form: string,
  doc: string,
): FunctionEntry {
  const spark = ({ args }: Call): string | undefined => (args.map(elementType).some(isNested) ? undefined : form);
  return scalar({ names, params: ["array: array"], returns, duckdb, spark, cost: 50, doc });
}

const START = "if($1 < 0, len($0) + $1 + 1, $1)";
const JOINED = primitive(
  "array_join",
  VARCHAR,
  "CASE WHEN $0 IS NOT NULL THEN coalesce(list_aggregate($0, 'string_agg', $1), '') END",
  { spark: "array_join($0, $1)", cost: 100 },
);

export const mysqlArrays: readonly FunctionEntry[] = [
  scalar({
    names: "ARRAY_SLICE",
    params: ["array: array", "start: integer", "length?: integer"],
    returns: typeOfFirst,
    duckdb({ args }) {
      const length = args.length > 2 ? "$2" : "len($0)";
      return oneLine(`CASE WHEN $1 IS NULL OR ${length} IS NULL THEN NULL
        WHEN ${START} BETWEEN 1 AND len($0) AND ${length} > 0
        THEN list_slice($0, ${START}, ${START} + least(${length}, len($0)) - 1) ELSE list_slice($0, 1, 0) END`);
    },
    cost: 50,
    doc: "`length` elements from `start`, which counts from 1, or from the end if it is negative.",
  }),
  ofArray(
    "ARRAY_SORT",
    typeOfFirst,
    "list_sort($0, 'ASC', 'NULLS FIRST')",
    "sort_array($0)",
    "In ascending order, NULL first.",
  ),
  ofArray("ARRAY_MIN", elementType, "list_min($0)", "array_min($0)", "The least element that is not NULL."),
  ofArray("ARRAY_MAX", elementType, "list_max($0)", "array_max($0)", "The greatest element that is not NULL."),
  {
    names: "ARRAY_JOIN",
    params: ["array: array", "separator: const text"],
    doc: "The elements that are not NULL as text, with `separator` between them.",
    bind: ({ zone }, array, separator) =>
      separator.kind === "literal" && separator.value === null
        ? separator
        : call(JOINED, cast(array, arrayOf(VARCHAR), zone), separator),
  },
];
