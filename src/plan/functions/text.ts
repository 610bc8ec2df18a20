import { present } from "../../base/errors.ts";
import { type Call, call, type Expr, type Primitive } from "../expr.ts";
import { filter, scanAll } from "../plan.ts";
import { BIGINT, BOOLEAN, VARCHAR } from "../types.ts";
import { type FunctionEntry, numberOf, onBoth, oneLine, primitive, scalar, textOf } from "./entry.ts";
import { coalesce, equal } from "./logic.ts";
import { parseLong } from "./parse-long.ts";

/** The engine refuses a position or a length beyond this. */
export const LONGEST: number = 2 ** 31 - 1;

function substring({ args: [, start, length] }: Call): string {
  const isPlain = (arg: Expr | undefined): boolean => (numberOf(arg) ?? 0) >= 1 && (numberOf(arg) ?? 0) <= LONGEST;
  // A part that starts inside the text and has room for a character is never empty. `nullif` would compute it twice.
  if (isPlain(start) && (!length || isPlain(length))) return "invoke(lambda part: nullif(part, ''), substring($*))";
  if (!length) return "CASE WHEN $1 <= length($0) THEN substring($0, greatest($1, 1)) END";
  return oneLine(`CASE WHEN $1 <= length($0) AND $2 IS NOT NULL
    THEN substring($0, greatest($1, 1), if($2 BETWEEN 0 AND ${LONGEST}, $2, ${LONGEST})) END`);
}

function sparkSubstring({ args }: Call): string {
  const length = args.length > 2 ? `, int(if($2 < 0 OR $2 > ${LONGEST}, ${LONGEST}, $2))` : "";
  return `CASE WHEN $1 <= length($0) THEN substring($0, int(greatest($1, 1))${length}) END`;
}

const searchFrom = `least(greatest($2, 1), ${LONGEST})`;
export const POSITION_FROM: string = oneLine(`CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL AND $2 IS NOT NULL
  THEN COALESCE(NULLIF(instr(substring($1, ${searchFrom}::INTEGER), $0), 0) + ${searchFrom} - 1, 0) END`);

function trimming(names: string, duckdb: string, where: string): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "characters?: text"],
    returns: VARCHAR,
    // Given no characters, the engine is quicker, but removes Unicode's other spaces too.
    duckdb: ({ args }) =>
      args.length > 1 ? `${duckdb}($*)` : `if(strlen($0) = length($0), ${duckdb}($0), ${duckdb}($0, ' '))`,
    spark: ({ args }) => `${duckdb}(${args.length > 1 ? "$1, " : ""}$0)`,
    cost: 10,
    doc: `Removes spaces, or the given characters, from ${where}.`,
  });
}

/** A length below `shortest` gives NULL. */
export function padding(names: "LPAD" | "RPAD", shortest: 0 | 1): FunctionEntry {
  const tooShort = shortest === 0 ? "that is negative" : "`length` is below 1";
  return scalar({
    names,
    params: ["value: text", "length: integer", "fill?: text"],
    returns: VARCHAR,
    ...onBoth(({ args }) => {
      const fill = args.length > 2 ? "$2" : "' '";
      return `CASE WHEN $1 >= ${shortest} THEN if(${fill} = '', left($0, $1::INTEGER), ${names}($0, $1::INTEGER, ${fill})) END`;
    }),
    fails: "sometimes",
    cost: 15,
    doc: `Pads on the ${names === "LPAD" ? "left" : "right"} to \`length\`, or cuts to it. NULL if ${tooShort}.`,
  });
}

function textEnd(names: "LEFT" | "RIGHT"): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "length: integer"],
    returns: VARCHAR,
    ...onBoth(`CASE WHEN $1 >= 0 THEN ${names}($0, least($1, ${LONGEST})::INTEGER) END`),
    cost: 10,
    doc: `The ${names === "LEFT" ? "first" : "last"} \`length\` characters.`,
  });
}

// The embedded engine changes the case of each character alone, to one character. Java also looks at its neighbours,
// and spells some out.
const sparkLower = (value: string): string => `lower(translate(${value}, 'Σİ', 'σi'))`;
const sparkUpper = oneLine(`if(length(upper($0)) = length($0), upper($0), array_join(transform(split($0, ''), letter ->
  CASE WHEN length(upper(letter)) = 1 OR letter = 'ß' THEN upper(letter)
  ELSE translate(letter, 'ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ', 'ᾈᾉᾊᾋᾌᾍᾎᾏᾘᾙᾚᾛᾜᾝᾞᾟᾨᾩᾪᾫᾬᾭᾮᾯᾼῌῼ') END), ''))`);

/** By code points, as in Java. The engine would keep a letter and its accents in order. */
export const REVERSE: Primitive = primitive(
  "reverse",
  VARCHAR,
  "if(strlen($0) = length($0), reverse($0), list_aggregate(list_reverse(string_split($0, '')), 'string_agg', ''))",
  { spark: "reverse($0)", cost: 15 },
);

const LOWER = primitive("lower", VARCHAR, "lower($0)", { spark: sparkLower("$0"), cost: 15 });
export const UPPER: Primitive = primitive(
  "upper",
  VARCHAR,
  "if(contains($0, 'ß'), upper(replace($0, 'ß', 'SS')), upper($0))",
  { spark: sparkUpper, cost: 15 },
);

function mapping(names: string, fn: Primitive, doc: string): FunctionEntry {
  return { names, params: ["value: text"], doc, bind: (_, value) => call(fn, value) };
}

const BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?";

export const textFunctions: readonly FunctionEntry[] = [
  scalar({
    names: "LENGTH, CHAR_LENGTH, CHARACTER_LENGTH, STRLEN",
    params: ["value: text"],
    returns: BIGINT,
    duckdb: String.raw`if(strlen($0) = length($0), strlen($0), length(regexp_replace($0, '[\x{10000}-\x{10FFFF}]', '..', 'g')))`,
    spark: "bigint(octet_length(encode($0, 'UTF-16BE')) div 2)",
    cost: 5,
    doc: "Length in UTF-16 code units, so an emoji counts as 2.",
  }),
  mapping("LOWER", LOWER, "In lower case."),
  mapping("UPPER", UPPER, "In upper case."),
  mapping("REVERSE", REVERSE, "Reversed."),
  scalar({
    names: "SUBSTRING, SUBSTR",
    params: ["value: text", "start: integer", "length?: integer"],
    returns: VARCHAR,
    duckdb: substring,
    spark: sparkSubstring,
    cost: 12,
    doc: "The part from `start`, which counts from 1. NULL if that is past the end.",
  }),
  textEnd("LEFT"),
  textEnd("RIGHT"),
  trimming("BTRIM", "trim", "both ends. Also written `TRIM([BOTH | LEADING | TRAILING] characters FROM value)`"),
  trimming("LTRIM", "ltrim", "the start"),
  trimming("RTRIM", "rtrim", "the end"),
  padding("LPAD", 1),
  padding("RPAD", 1),
  scalar({
    names: "REPEAT",
    params: ["value: text", "times: integer"],
    returns: VARCHAR,
    duckdb: "CASE WHEN $1 > 0 THEN repeat($0, $1) END",
    spark: "CASE WHEN $1 > 0 THEN repeat($0, int($1)) END",
    fails: "sometimes",
    cost: 15,
    doc: "The text `times` times over. NULL if `times` is below 1.",
  }),
  scalar({
    names: "REPLACE",
    params: ["value: text", "old: text", "new: text"],
    returns: VARCHAR,
    ...onBoth("replace($*)"),
    cost: 20,
    doc: "Replaces every `old` by `new`.",
  }),
  scalar({
    names: "STRPOS",
    params: ["haystack: text", "needle: text"],
    returns: BIGINT,
    ...onBoth("instr($*)::BIGINT"),
    cost: 8,
    doc: "Where `needle` first stands, from 1; 0 if nowhere.",
  }),
  scalar({
    names: "POSITION",
    params: ["needle: text", "haystack: text", "from?: integer"],
    returns: BIGINT,
    ...onBoth(({ args }) => (args.length > 2 ? POSITION_FROM : "instr($1, $0)::BIGINT")),
    cost: 8,
    doc: "As STRPOS. Written `POSITION(needle IN haystack [FROM from])`.",
  }),
  scalar({
    names: "CONTAINS_STRING",
    params: ["haystack: text", "needle: text"],
    returns: BOOLEAN,
    ...onBoth("contains($*)"),
    cost: 8,
    doc: "Whether `needle` is part of `haystack`.",
  }),
  scalar({
    names: "ICONTAINS_STRING",
    params: ["haystack: text", "needle: text"],
    returns: BOOLEAN,
    duckdb: ({ args }) =>
      /^[^%_]+$/.test(textOf(args[1]) ?? "") ? "($0 ILIKE '%' || $1 || '%')" : "contains(lower($0), lower($1))",
    spark: `contains(${sparkLower("$0")}, ${sparkLower("$1")})`,
    cost: 20,
    doc: "As CONTAINS_STRING, ignoring case.",
  }),
  {
    names: "PARSE_LONG",
    params: ["value: text", "radix?: const integer"],
    doc: "Reads an integer, in radix 10 unless given. NULL if the text is not one.",
    bind: (_, value, radix?: Expr) => parseLong(value, numberOf(radix) ?? 10),
  },
  scalar({
    names: "DECODE_BASE64_UTF8",
    params: ["value: text"],
    returns: VARCHAR,
    duckdb: oneLine(`CASE WHEN regexp_full_match($0, '${BASE64}')
      THEN decode(from_base64($0 || repeat('=', -strlen($0) & 3)), 'replace') END`),
    cost: 100,
    doc: "Decodes Base64. NULL if the text is not that.",
  }),
  {
    names: "LOOKUP",
    params: ["key: text", "name: const text", "missing?: text"],
    doc: "The key's value in a lookup. A NULL or absent key gives `missing`, else NULL.",
    bind(context, key, name, missing?: Expr) {
      const scan = scanAll(context.lookup(textOf(name) ?? ""));
      const [keys, values] = [present(scan.columns[0]).column, present(scan.columns[1]).column];
      const plan = filter(scan, equal(keys, key));
      const found: Expr = { kind: "subquery", form: "scalar", args: [], plan, results: [values], type: VARCHAR };
      return missing ? coalesce(found, missing) : found;
    },
  },
];
