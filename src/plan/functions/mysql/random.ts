// A random value is a hash of its row's number, under a seed that each call draws as it is bound. So the primitives
// are deterministic, as rules assume, and a rule that copies one cannot give a row two values.
import { call, integer, text } from "../../expr.ts";
import { DOUBLE, VARCHAR } from "../../types.ts";
import { type FunctionEntry, primitive } from "../entry.ts";

const FRACTION = primitive(
  "random",
  DOUBLE,
  `CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN (hash(xor(hash($0), hash(hash($1)))) >> 11)::DOUBLE / ${2 ** 53} END`,
  { cost: 5 },
);
/** With the marks of version 4. */
const UUID = primitive(
  "uuid",
  VARCHAR,
  `invoke(lambda m: (m[:12] || '4' || m[14:16] || '8' || m[18:])::UUID::VARCHAR, md5($1 || $0))`,
  { cost: 200 },
);

export const mysqlRandom: readonly FunctionEntry[] = [
  {
    names: "RAND, RANDOM",
    params: ["seed?: const integer"],
    doc: "A number from 0 up to 1, new for each row. It stands only in a select list, ORDER BY or VALUES.",
    bind: (context, seed = integer(Number.parseInt(context.randomId().slice(-12), 16))) =>
      call(FRACTION, context.rowNumber(), seed),
  },
  {
    names: "UUID",
    params: [],
    doc: "A random UUID, as text. It stands where RAND does.",
    bind: (context) => call(UUID, context.rowNumber(), text(context.randomId())),
  },
];
