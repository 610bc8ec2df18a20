// Calls every scalar function on awkward values, and holds the facts that rewrites rest on against the engine.
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { MortiseError } from "../src/base/errors.ts";
import { Engine } from "../src/engines/duckdb/engine.ts";
import { printExpr } from "../src/engines/duckdb/print-expr.ts";
import { quoteType } from "../src/engines/duckdb/quote.ts";
import { bindEntry, parameterOf } from "../src/plan/bind/arguments.ts";
import { type Call, callWith, double, type Expr, integer, literal, newColumn, nullOf, text } from "../src/plan/expr.ts";
import { arrayOfValues } from "../src/plan/functions/arrays.ts";
import { cast } from "../src/plan/functions/cast.ts";
import { standardRules } from "../src/plan/functions/coerce.ts";
import type { CallContext, FunctionEntry } from "../src/plan/functions/entry.ts";
import { mysqlCast } from "../src/plan/functions/mysql/cast.ts";
import { functionReference } from "../src/plan/functions/reference.ts";
import { functionsByName, mysqlFunctionsByName } from "../src/plan/functions/table.ts";
import { parseZone, UTC } from "../src/plan/time.ts";
import * as types from "../src/plan/types.ts";
import { scratchDirectory } from "./support/server.ts";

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
].map(text);
const integers = [0n, 1n, -1n, 2n, -7n, 64n, 2n ** 63n - 1n, -(2n ** 63n)].map(integer);
const doubles = [0, -0, 1.005, -2.5, 1e-9, 1e300, Number.NaN, Number.POSITIVE_INFINITY].map(double);
const numbers = [...integers, ...doubles, literal("9.99", types.decimal(3, 2)), literal(0.5, types.FLOAT)];
const times = [
  "2024-11-03T08:30Z",
  "2024-11-03T01:30Z",
  "2024-03-10T02:30Z",
  "1969-12-31T23:59:59.999Z",
  "1900-01-31T00:00Z",
  "9999-12-31T00:00Z",
].map(time);
const booleans = [true, false].map((value) => literal(value, types.BOOLEAN));
const arrays = [[], [text("a"), nullOf(types.VARCHAR)], [integer(1), integer(2)]].map((items) =>
  arrayOfValues(items, UTC),
);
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
  unit: ["SECOND", "DAY", "WEEK", "MONTH", "YEAR", "EPOCH", "DOW"],
  zone: ["UTC", "America/Los_Angeles", "Australia/Lord_Howe", "+05:45"],
  pattern: ["(a)|.", "yyyy-MM-dd HH:mm:ss.SZZ", "%5s %d", "%.1f", ""],
  format: ["%Y-%m-%d %T.%f", "%e %M %y, %r", "%"],
  from: ["UTC", "+05:45"],
  to: ["America/Los_Angeles"],
  subnet: ["10.0.0.0/8", "::/64"],
  interval: ["2024-01-01/P1Y"],
};

function argumentsOf(entry: FunctionEntry) {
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
const scalars = [...new Set([...functionsByName.values(), ...mysqlFunctionsByName.values()])].filter(
  ({ kind, names }) => !kind && names !== "LOOKUP",
);

test("every scalar function's primitives keep the promises that they make", { timeout: 120_000 }, async () => {
  const engine = await Engine.open({ spillDirectory: scratchDirectory(), memoryBytes: 2 ** 29 });
  const session = await engine.connect();
  onTestFinished(() => session.close().then(() => engine.close()));
  const faults = new Map<string, string>();
  const print = (expr: Expr) => printExpr(expr, { name: ({ id }) => `c${id}`, query: () => "" });

  /** Runs one primitive on constant arguments, checks it, and gives its result as a constant where there is one. */
  async function check(made: Call, args: Expr[], written: string) {
    const { fn, type } = made;
    const unfolded: Call = { ...made, args };
    const folded = callWith(fn, args, type);
    const fault = (what: string) => faults.set(`${written} (${fn.name}) ${what}`, print(unfolded).slice(-300));
    try {
      // The engine may compute a DECIMAL with more digits than the plan needs.
      const engineType = quoteType(type).replace(/\(\d+,/, "(%,");
      const expected = folded.kind === "literal" ? print(folded) : "value";
      const [[isNull, agrees, hasType]] = await session.rows(
        `SELECT value IS NULL, value IS NOT DISTINCT FROM ${expected}, typeof(value) LIKE '${engineType}'
         FROM (SELECT ${print(unfolded)} AS value)`,
      );
      if (!agrees) fault("folds to another value than the engine's, or hides that it sees NULLs");
      if (!hasType) fault("has another type in the engine");
      const hasValues = args.every((arg) => arg.kind === "literal" && arg.value !== null);
      if (isNull && fn.monotonic && hasValues) fault("is monotonic, but gave NULL");
      return isNull ? nullOf(type) : folded;
    } catch (error) {
      if (!(error instanceof MortiseError)) fault(`raised the engine's own ${error.message.slice(0, 150)}`);
      else if (!fn.fails) fault(`does not say that it fails: ${error.message}`);
      return undefined;
    }
  }

  for (const entry of [...scalars, ...casts, ...mysqlCasts]) {
    const zones = fc.constantFrom(...constantTexts.zone.map(parseZone));
    const numRuns = Number(process.env.RUNS ?? 12);
    for (const [given, zone] of fc.sample(fc.tuple(argumentsOf(entry), zones), { seed: 1, numRuns })) {
      // Values come in as columns, so that binding folds nothing away.
      const values = new Map<Expr, Expr>();
      const args = given.map(({ value, isConstant }) => {
        const column = newColumn("value", value.type);
        values.set(column, value);
        return isConstant ? value : column;
      });
      const evaluate = async (expr: Expr): Promise<Expr | undefined> => {
        if (expr.kind !== "call") return values.get(expr) ?? expr;
        const results = [];
        for (const arg of expr.args) results.push(await evaluate(arg));
        return results.includes(undefined) ? undefined : check(expr, results, entry.names);
      };
      try {
        await evaluate(
          bindEntry(
            entry.names,
            entry,
            {
              zone,
              now: 0,
              rules: standardRules,
              rowNumber: () => integer(1),
              session: { zone, variable: () => undefined },
            } as CallContext,
            args,
          ),
        );
      } catch (error) {
        if (!(error instanceof MortiseError)) throw error;
      }
    }
  }
  expect([...faults]).toEqual([]);
});

test("docs/functions.md is what the function table generates", () => {
  // The formatter pads the cells of a table.
  const unpadded = (markdown: string) => markdown.replace(/( |-)\1+/g, "$1");
  const written = readFileSync(new URL("../docs/functions.md", import.meta.url), "utf8");
  expect(unpadded(written)).toBe(unpadded(functionReference()));
});
