// PARSE_LONG, which is Java's `Long.parseLong`.
import { invalidInput } from "../../base/errors.ts";
import { call, type Expr, integer, text } from "../expr.ts";
import { BIGINT, VARCHAR } from "../types.ts";
import { oneLine, portable, primitive } from "./entry.ts";
import { withJavaPattern } from "./regex.ts";
import { sparkText } from "./spark.ts";

/** Text, the pattern of a number, and its radix. The running total is capped just above what a BIGINT holds. */
const PARSE_RADIX = primitive(
  "parse_long",
  BIGINT,
  oneLine(`CASE WHEN regexp_full_match($0, $1) THEN TRY_CAST(if(prefix($0, '-'), -1, 1) * list_reduce(
    list_transform(string_split(lower(ltrim($0, '+-')), ''), lambda digit: (strpos('0123456789abcdefghijklmnopqrstuvwxyz', digit) - 1)::HUGEINT),
    lambda total, digit: least(total * $2 + digit, 18446744073709551616)) AS BIGINT) END`),
  {
    spark: withJavaPattern((pattern) =>
      oneLine(`CASE WHEN $0 RLIKE ${sparkText(`^${pattern}\\z`)}
 THEN try_cast(if(startswith($0, '-'), -1, 1) * aggregate(split(lower(ltrim('+-', $0)), ''), CAST(0 AS DECIMAL(20,0)),
 (total, digit) -> CAST(least(total * int($2) + int(conv(digit, 36, 10)), 18446744073709551616) AS DECIMAL(20,0))) AS BIGINT) END`),
    ),
    cost: 300,
  },
);
const PARSE_DECIMAL = primitive(
  "parse_long",
  BIGINT,
  // The engine's cast also takes fractions and spaces. Writing the number again is quicker than a pattern.
  oneLine(`invoke(lambda written, whole: CASE WHEN whole::VARCHAR = written THEN whole
    WHEN regexp_full_match(written, '[+-]?[0-9]+') THEN whole END, $0, TRY_CAST($0 AS BIGINT))`),
  { spark: "CASE WHEN $0 RLIKE '^[+-]?[0-9]+\\\\z' THEN try_cast($0 AS BIGINT) END", cost: 40 },
);
const WITHOUT_0X = portable("without_0x", VARCHAR, "if($0 LIKE '0x%' OR $0 LIKE '0X%', substring($0, 3), $0)");

/** The engine reads radix 2 and 16 itself, after a prefix. It takes no sign then, but does take "1_0". */
const prefixes: Readonly<Record<number, string>> = { 2: "0b", 16: "0x" };
/** Text, its prefix, and the result where the engine's cast gives none. */
const QUICKLY = primitive(
  "parse_long",
  BIGINT,
  "COALESCE(CASE WHEN NOT contains($0, '_') THEN TRY_CAST($1 || $0 AS BIGINT) END, $2)",
  { spark: "$2", seesNulls: true },
);

export function parseLong(value: Expr, radix: number): Expr {
  if (radix < 2 || radix > 36) throw invalidInput(`PARSE_LONG takes a radix from 2 to 36, not ${radix}`);
  if (radix === 10) return call(PARSE_DECIMAL, value);
  const digits = Array.from({ length: radix }, (_, digit) => digit.toString(radix)).join("");
  const parsed = call(
    PARSE_RADIX,
    radix === 16 ? call(WITHOUT_0X, value) : value,
    text(`[+-]?[${digits}${digits.toUpperCase()}]+`),
    integer(radix),
  );
  const prefix = prefixes[radix];
  return prefix ? call(QUICKLY, value, text(prefix), parsed) : parsed;
}
