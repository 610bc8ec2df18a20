// A small dictionary's values are known while planning, so a constant has a code, and a code needs no join to be decoded.
import { memoized } from "../../base/collections.ts";
import { type Call, callWith, type Expr, literal, text } from "../../plan/expr.ts";
import { placeholders, primitive } from "../../plan/functions/entry.ts";
import { EQUAL, IN, NOT_EQUAL, SAME } from "../../plan/functions/logic.ts";
import { CODE, VARCHAR } from "../../plan/types.ts";
import type { Code, Coded } from "./coded.ts";

/** The code of text that the dictionary lacks. No row has it. */
const ABSENT = -1n;
/** The engine takes longer to read a list of more values than to join their table. */
const MOST_LISTED = 50;

const PICK = primitive("decode", VARCHAR, ({ args }) => `[${placeholders(1, args.length)}][$0 + 1]`, { cost: 5 });

const codesOf = memoized((values: readonly string[]) => new Map(values.map((value, code) => [value, BigInt(code)])));

/** A test of coded text against constants, as the same test of its code. */
export function testedOnCode({ fn, args }: Call, codes: Coded["codes"]): Expr | undefined {
  if (fn !== EQUAL && fn !== NOT_EQUAL && fn !== SAME && fn !== IN) return undefined;
  const [subject, ...constants] = fn !== IN && args[0]?.kind === "literal" ? args.toReversed() : args;
  const code = subject && codes.get(subject);
  const values = code?.dictionary.values;
  if (!values || !constants.every((each) => each.kind === "literal")) return undefined;
  const known = codesOf(values);
  const found = new Set(constants.map(({ value }) => (value === null ? null : (known.get(String(value)) ?? ABSENT))));
  if (found.size > 1) found.delete(ABSENT);
  return callWith(fn, [code.column, ...Array.from(found, (each) => literal(each, CODE))]);
}

/** The text of a code, where that takes no join. */
export function decoded({ column, dictionary: { values = [] } }: Code): Expr | undefined {
  return values.length > 0 && values.length <= MOST_LISTED ? callWith(PICK, [column, ...values.map(text)]) : undefined;
}
