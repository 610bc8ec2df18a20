// DATETIME as text and as a number. Each reading is a table that both the engine's form and the folded one follow.

import { DateTime } from "luxon";
import type { Primitive, Value } from "../../expr.ts";
import { BIGINT, TIMESTAMP, VARCHAR } from "../../types.ts";
import { oneLine, portable, primitive } from "../entry.ts";
import { sparkText } from "../spark.ts";

/** A year of two digits below this is after 2000. */
const CENTURY_PIVOT = 70;

/** The groups are year, month, day, hour, minute, second and fraction. */
const spellings = [
  String.raw`^ *(\d{4}|\d\d)[-/.](\d\d?)[-/.](\d\d?)(?:[T ]([01]?\d|2[0-3])(?::([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))?)?)?Z?)? *$`,
  String.raw`^ *(\d{4}|\d\d)(\d\d)(\d\d)(?:T?([01]\d|2[0-3])([0-5]\d)([0-5]\d)(?:\.(\d*))?)? *$`,
];
const patterns = spellings.map((spelling) => new RegExp(spelling));

function parseWallClock(written: string): bigint | null {
  const match = patterns.map((pattern) => pattern.exec(written)).find(Boolean);
  if (!match) return null;
  const [given = 0, month, day, hour, minute, second] = match.slice(1, 7).map((field) => Number(field ?? 0));
  const year = match[1]?.length === 2 ? given + (given < CENTURY_PIVOT ? 2000 : 1900) : given;
  const time = DateTime.fromObject({ year, month, day, hour, minute, second }, { zone: "utc" });
  return time.isValid ? BigInt(time.toMillis()) * 1000n + BigInt((match[7] ?? "").padEnd(6, "0").slice(0, 6)) : null;
}

const fromGroups = (spelling: string): string =>
  `WHEN regexp_matches($0, '${spelling}') THEN TRY_CAST(invoke(lambda f:
    concat(if(strlen(f.y) = 2, if(f.y < '${CENTURY_PIVOT}', '20', '19'), ''), f.y, '-', f.m, '-', f.d, ' ',
    lpad(f.h, 2, '0'), ':', lpad(f.i, 2, '0'), ':', lpad(f.s, 2, '0'), '.', rpad(f.u, 6, '0')),
    regexp_extract($0, '${spelling}', ['y', 'm', 'd', 'h', 'i', 's', 'u'])) AS TIMESTAMP)`;

function sparkFromGroups(spelling: string): string {
  const pattern = sparkText(spelling.replace(/\$$/, "\\z"));
  const [year, ...rest] = [1, 2, 3, 4, 5, 6, 7].map((group) => `regexp_extract($0, ${pattern}, ${group})`);
  const century = `if(length(${year}) = 4, 0, if(${year} < '${CENTURY_PIVOT}', 2000, 1900))`;
  const fields = rest.slice(0, -1).map((field) => `int('0' || ${field})`);
  const time = `try_make_timestamp(int(${year}) + ${century}, ${fields.join(", ")})`;
  return `WHEN $0 RLIKE ${pattern} THEN timestampadd(MICROSECOND, int(rpad(${rest.at(-1)}, 6, '0')), ${time})`;
}

export const TEXT_TO_DATETIME: Primitive = primitive(
  "parse_datetime",
  TIMESTAMP,
  oneLine(String.raw`CASE WHEN regexp_full_match($0, '\d{4}-\d\d-\d\d( ([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)?')
    THEN TRY_CAST($0 AS TIMESTAMP) ${spellings.map(fromGroups).join(" ")} END`),
  { spark: `CASE ${spellings.map(sparkFromGroups).join(" ")} END`, cost: 60, fold: parseWallClock },
);

/** The numbers that spell a time, and the width that zeros pad them to: YYMMDD, YYYYMMDD, then each with hhmmss. */
const numberWidths = [
  [101, 991231, 6],
  [10000101, 99991231, 8],
  [101000000, 991231235959, 12],
  [10000101000000, 99991231235959, 14],
] as const;

export const NUMBER_TO_DIGITS: Primitive = portable(
  "time_digits",
  VARCHAR,
  `CASE ${numberWidths
    .map(([least, most, width]) => `WHEN $0 BETWEEN ${least} AND ${most} THEN lpad($0::STRING, ${width}, '0')`)
    .join(" ")} END`,
  {
    cost: 20,
    fold(value: bigint): Value {
      const width = numberWidths.find(([least, most]) => value >= least && value <= most)?.[2];
      return width ? String(value).padStart(width, "0") : null;
    },
  },
);

export const DATE_TO_NUMBER: Primitive = primitive(
  "date_number",
  BIGINT,
  "(year($0) * 10000 + month($0) * 100 + day($0))",
  { spark: "bigint(year($0) * 10000 + month($0) * 100 + day($0))", cost: 10 },
);
export const DATETIME_TO_NUMBER: Primitive = primitive(
  "datetime_number",
  BIGINT,
  "TRY_CAST(strftime($0, '%Y%m%d%H%M%S') AS BIGINT)",
  { spark: "try_cast(date_format($0, 'yyyyMMddHHmmss') AS BIGINT)", cost: 35 },
);
export const DATETIME_TO_TEXT: Primitive = primitive(
  "text",
  VARCHAR,
  "replace(strftime($0, '%Y-%m-%d %H:%M:%S.%f'), '.000000', '')",
  { spark: "replace(date_format($0, 'yyyy-MM-dd HH:mm:ss.SSSSSS'), '.000000', '')", cost: 35 },
);
