import fc from "fast-check";
import { MortiseError } from "../../src/base/errors.ts";
import { bindEntry, parameterOf } from "../../src/plan/bind/arguments.ts";
import { double, type Expr, integer, literal, nullOf, text } from "../../src/plan/expr.ts";
import { arrayOfValues } from "../../src/plan/functions/arrays.ts";
import { cast } from "../../src/plan/functions/cast.ts";
import { standardRules } from "../../src/plan/functions/coerce.ts";
import type { CallContext, FunctionEntry } from "../../src/plan/functions/entry.ts";
import { mysqlCast } from "../../src/plan/functions/mysql/cast.ts";
import { functionsByName, mysqlFunctionsByName } from "../../src/plan/functions/table.ts";
import { parseZone, UTC, type Zone } from "../../src/plan/time.ts";
import * as types from "../../src/plan/types.ts";

const time = (iso: string) => literal(BigInt(Date.parse(iso)) * 1000n + 7n, types.TIMESTAMP);
const texts = [
  "",
  "a",
  "é😀 b",
  "-1.5",
  "12",
  "%_\\",
  "10.0.0.1",
  "::1",
  "2024-11-03 01:30",
  "2024-2",
  "1999-01-02T03+05:30",
  "2024-02-29T23:59:59.123456Z",
  "2023-02-29",
  "2024-01-01 24:00:00",
  "2024-1-5T7:8 -08",
  "29 feb 24, 12:05 am",
  "20240229",
  "12:05",
  " 7 ",
  "1e3",
  "1f",
  "NaN",
  "true",
  "0x1F",
  "9223372036854775808",
  "ΟΔΟΣ İ straße ﬁ ᾳ",
  "e\u0301",
  "a,b,,",
  "abba\n",
  "it's $1 {x}",
  "YWI=",
  ",",
].map(text);
const integers = [0n, 1n, -1n, 2n, -7n, 3n, 16n, 64n, 1500n, 20240229n, 2n ** 63n - 1n, -(2n ** 63n)].map(integer);
const doubles = [
  0,
  -0,
  1.005,
  -2.5,
  1,
  -1,
  -0.4,
  2e23,
  1e-9,
  12345678.9,
  1e300,
  Number.NEGATIVE_INFINITY,
  Number.NaN,
  Number.POSITIVE_INFINITY,
].map(double);
const numbers = [
  ...integers,
  ...doubles,
  literal("9.99", types.decimal(3, 2)),
  literal("-0.05", types.decimal(3, 2)),
  literal("6.00", types.decimal(3, 2)),
  ...[0.5, 0.1, 2 ** 25].map((value) => literal(Math.fround(value), types.FLOAT)),
];
const times = [
  "2024-11-03T08:30Z",
  "2024-11-03T01:30Z",
  "2024-03-10T02:30Z",
  "1969-12-31T23:59:59.999Z",
  "1900-01-31T00:00Z",
  "9999-12-30T00:00Z",
  "2024-01-31T12:00Z",
  "2024-02-29T06:00Z",
  "2021-01-03T00:00Z",
  "1500-03-01T00:00Z",
].map(time);
const booleans = [true, false].map((value) => literal(value, types.BOOLEAN));
const arrays = [
  [],
  [text("a"), nullOf(types.VARCHAR)],
  ["a", "", "12", "a"].map(text),
  [nullOf(types.VARCHAR)],
  [integer(1), integer(2)],
  [integer(2), nullOf(types.BIGINT)],
].map((items) => arrayOfValues(items, UTC));
const anything = [...texts, ...numbers, ...times, ...booleans, ...arrays, literal(-3n, types.DATE)];
const byKind = {
  text: texts,
  integer: integers,
  double: doubles,
  number: numbers,
  time: times,
  boolean: booleans,
  array: arrays,
  multi: texts,
  json: anything,
  value: anything,
  any: anything,
};
const constantTexts = {
  period: ["PT1H", "PT7M", "P1D", "P1W", "P1M", "P5M"],
  unit: [
    "SECOND",
    "DAY",
    "WEEK",
    "MONTH",
    "YEAR",
    "EPOCH",
    "DOW",
    "MILLISECOND",
    "DOY",
    "QUARTER",
    "DECADE",
    "CENTURY",
    "MILLENNIUM",
  ],
  zone: ["UTC", "America/Los_Angeles", "australia/lord_howe", "+05:45"],
  pattern: [
    "(a)|.",
    "yyyy-MM-dd HH:mm:ss.SZZ",
    "%5s %d",
    "%.1f",
    "",
    "b*",
    "(b*)a$",
    "\\b\\p{Alpha}+\\s",
    "(?i)[^É,](x)?",
    "%05d%%",
    "%x",
    "%tF %<tr %S",
    "d MMM yy, h:mm a",
    "yyyyMMdd",
    "k K C G xx w DD ZZZ",
    "h:mm",
    "yyyy-MM-dd'T'HHZZ",
    "xxxx-'W'ww-e EEE D 'o''clock'",
  ],
  separator: [",", "", "b+", "\\."],
  replacement: ["$1", "<$0>1", "\\$\\\\"],
  format: ["%Y-%m-%d %T.%f", "%e %M %y, %r", "%", "%U %w %j %W%m%m", "%Y%m%d"],
  from: ["UTC", "+05:45"],
  to: ["America/Los_Angeles"],
  subnet: ["10.0.0.0/8", "::/64"],
  interval: ["2024-01-01/P1Y"],
};

export function argumentsOf(entry: FunctionEntry) {
  const all = Array.from(
    { length: entry.params.length + (entry.params.at(-1)?.startsWith("...") ? 2 : 0) },
    (_, index) => {
      const { name, kind, isConstant } = parameterOf(entry, index);
      const given = fc.constantFrom(...((isConstant && constantTexts[name]?.map(text)) || byKind[kind]));
      return fc.record({
        isConstant: fc.constant(isConstant),
        value: fc.oneof(
          given,
          given,
          given,
          given.map(({ type }) => nullOf(type)),
        ),
      });
    },
  );
  const least = entry.params.filter((param) => !param.includes("?:")).length;
  if (entry.names === "CASE") return fc.tuple(...all);
  return fc
    .tuple(fc.tuple(...all), fc.integer({ min: least, max: all.length }))
    .map(([args, count]) => args.slice(0, count));
}

const castTypes = [types.VARCHAR, types.BIGINT, types.DOUBLE, types.FLOAT, types.BOOLEAN, types.DATE, types.TIMESTAMP];
const casts = [...castTypes, types.arrayOf(types.BIGINT)].map(
  (type): FunctionEntry => ({
    names: `CAST AS ${types.typeName(type)}`,
    params: ["value: any"],
    doc: "",
    bind: ({ zone }, value) => cast(value, type, zone),
  }),
);
const mysqlCasts = [...castTypes, types.LARGEINT, types.decimal(5, 1)].map(
  (type): FunctionEntry => ({
    names: `MySQL's CAST AS ${types.typeName(type)}`,
    params: ["value: any"],
    doc: "",
    bind: (_, value) => mysqlCast(value, type),
  }),
);
export const entries = [...new Set([...functionsByName.values(), ...mysqlFunctionsByName.values()])];
const scalars = entries.filter(({ kind, names }) => !kind && names !== "LOOKUP");

export const scalarsAndCasts = [...scalars, ...casts, ...mysqlCasts];

export const zones = fc.constantFrom(...constantTexts.zone.map(parseZone));

/** Every awkward value of a type, and NULL. */
export const valuesOf = (type: types.SqlType) => [
  ...anything.filter((value) => types.sameType(value.type, type)),
  nullOf(type),
];

/** The call, unless these arguments are refused. */
export function bound(entry: FunctionEntry, args: Expr[], zone: Zone, more: Partial<CallContext> = {}) {
  const session = { zone, variable: () => undefined };
  const context = {
    zone,
    now: 0,
    rules: standardRules,
    rowNumber: () => integer(1),
    randomId: () => "0".repeat(32),
    session,
    ...more,
  };
  try {
    return bindEntry(entry.names, entry, context as CallContext, args);
  } catch (error) {
    if (error instanceof MortiseError) return undefined;
    throw error;
  }
}
