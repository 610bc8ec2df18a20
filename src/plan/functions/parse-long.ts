// PARSE_LONG, which is Java's `Long.parseLong`.
import { invalidInput } from "../../base/errors.ts";
import { call, type Expr, integer, text } from "../expr.ts";
import { BIGINT, VARCHAR } from "../types.ts";
import { numberOf, oneLine, portable, primitive } from "./entry.ts";
import { withJavaPattern } from "./regex.ts";
import { sparkText } from "./spark.ts";

/** The running total is capped just above what a BIGINT holds. */
const digitByDigit =
  oneLine(`CASE WHEN regexp_full_match($0, $1) THEN TRY_CAST(if(prefix($0, '-'), -1, 1) * list_reduce(
    list_transform(string_split(lower(ltrim($0, '+-')), ''), lambda digit: (strpos('0123456789abcdefghijklmnopqrstuvwxyz', digit) - 1)::HUGEINT),
    lambda total, digit: least(total * $2 + digit, 18446744073709551616)) AS BIGINT) END`);

/** Text, the pattern of a number, and its radix. */
const PARSE_RADIX = primitive(
  "parse_long",
  BIGINT,
  ({ args }) => {
    // The engine reads these two itself, after a prefix. It takes no sign then, but does take "1_0".
    const prefix = { 2: "0b", 16: "0x" }[numberOf(args[2]) ?? 0];
    return prefix
      ? `if($0 >= '0' AND NOT contains($0, '_'), TRY_CAST('${prefix}' || $0 AS BIGINT), ${digitByDigit})`
      : digitByDigit;
  },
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
  "invoke(lambda whole: CASE WHEN whole::VARCHAR = $0 THEN whole WHEN regexp_full_match($0, '[+-]?[0-9]+') THEN whole END, TRY_CAST($0 AS BIGINT))",
  { spark: "CASE WHEN $0 RLIKE '^[+-]?[0-9]+\\\\z' THEN try_cast($0 AS BIGINT) END", cost: 40 },
);
const WITHOUT_0X = portable("without_0x", VARCHAR, "if($0 LIKE '0x%' OR $0 LIKE '0X%', substring($0, 3), $0)");

export function parseLong(value: Expr, radix: number): Expr {
  if (radix < 2 || radix > 36) throw invalidInput(`PARSE_LONG takes a radix from 2 to 36, not ${radix}`);
  if (radix === 10) return call(PARSE_DECIMAL, value);
  const digits = Array.from({ length: radix }, (_, digit) => digit.toString(radix)).join("");
  return call(
    PARSE_RADIX,
    radix === 16 ? call(WITHOUT_0X, value) : value,
    text(`[+-]?[${digits}${digits.toUpperCase()}]+`),
    integer(radix),
  );
}
