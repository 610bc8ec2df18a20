// How each system's SQL departs from the shared grammar. What its words mean is in plan/bind/semantics.ts.

/** How tightly operators bind, loosest first. */
export const levels = {
  or: 1,
  and: 2,
  not: 3,
  is: 4,
  comparison: 5,
  membership: 6,
  bitOr: 7,
  bitAnd: 8,
  additive: 9,
  multiplicative: 10,
  bitXor: 11,
  unary: 12,
} as const;

export interface Operator {
  readonly level: number;
  /** The function that it calls. */
  readonly name: string;
}

/** The parts of the grammar that only some dialects have. */
export type Form =
  | "array brackets"
  | "alias as string"
  | "bare VALUES"
  | "character sets"
  | "branch limits"
  | "columns pair by name"
  | "DUAL"
  | "index names"
  | "join hints"
  | "JOIN without ON"
  | "LATERAL VIEW"
  | "leading SET"
  | "LIMIT offset, count"
  | "loose comma"
  | "MINUS"
  | "phrase matches"
  | "roles"
  | "search hints"
  | "semi joins"
  | "stored booleans"
  | "table options"
  | "TRY_CAST"
  | "UNNEST named by its alias";

interface Lexicon {
  readonly nameQuote: string;
  readonly stringQuotes: string;
  readonly backslashEscapes: boolean;
  /** Space and comments. */
  readonly blank: RegExp;
  readonly word: RegExp;
  readonly number: RegExp;
  readonly symbol: RegExp;
}

export interface Dialect extends Lexicon {
  readonly name: "druid" | "mysql" | "metrics";
  /** Words that cannot be a name unless quoted. */
  readonly reserved: ReadonlySet<string>;
  readonly operators: ReadonlyMap<string, Operator>;
  readonly forms: ReadonlySet<Form>;
  /** Equal for two spellings of one column's name. */
  columnKey(name: string): string;
  /** The name of the unnamed column at `position`, which counts from 0. A select item also has its text. */
  unnamedColumn(position: number, written?: string): string;
  /** A name to try for a column of `*` whose own name is taken, unless names may repeat. Attempts count from 0. */
  repeatedColumn?(name: string, attempt: number): string;
  /** Families of the system's functions that Mortise lacks, each with a pattern for their names. */
  readonly missingFunctions: Readonly<Record<string, RegExp>>;
}

const words = (list: string): Set<string> => new Set(list.trim().split(/\s+/));

function operatorsAt(level: number, keys: string, name?: string): [string, Operator][] {
  return keys.split(" ").map((key) => [key, { level, name: name ?? key }]);
}

const standardOperators = [
  ...operatorsAt(levels.or, "OR"),
  ...operatorsAt(levels.and, "AND"),
  ...operatorsAt(levels.is, "IS"),
  ...operatorsAt(levels.comparison, "= < <= > >="),
  ...operatorsAt(levels.comparison, "<> !=", "<>"),
  ...operatorsAt(levels.membership, "IN LIKE BETWEEN"),
  ...operatorsAt(levels.additive, "+ -"),
  ...operatorsAt(levels.multiplicative, "* / %"),
];

const standardReserved = `
  ALL AND AS ASC BETWEEN BY CASE CAST CROSS DESC DISTINCT ELSE EXCEPT EXISTS FALSE FETCH FROM FULL GROUP HAVING IN INNER
  INTERSECT INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT NULL OFFSET ON OR ORDER OUTER PIVOT RIGHT SELECT TABLE THEN TRUE
  UNION UNPIVOT USING VALUES WHEN WHERE WINDOW WITH`;

export const druid: Dialect = {
  name: "druid",
  nameQuote: '"',
  stringQuotes: "'",
  backslashEscapes: false,
  blank: /\s+|--[^\n]*|\/\*[\s\S]*?\*\//y,
  word: /[\p{L}_$][\p{L}\p{M}\p{N}_$]*/uy,
  number: /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy,
  symbol: /<>|!=|<=|>=|=>|\|\||\/(?!\*)|[-+*%=<>(),.:;?[\]]/y,
  reserved: words(`${standardReserved} CLUSTERED END ESCAPE PARTITIONED`),
  // Calcite gives concatenation the precedence of multiplication.
  operators: new Map([...standardOperators, ...operatorsAt(levels.multiplicative, "||")]),
  forms: new Set(["leading SET", "roles", "UNNEST named by its alias"]),
  columnKey: (name) => name,
  unnamedColumn: (position) => `EXPR$${position}`,
  repeatedColumn: (name, attempt) => `${name}${attempt}`,
  missingFunctions: {
    "stored sketches or Bloom filters":
      /^((DS|HLL_SKETCH|THETA_SKETCH|TDIGEST)_\w+|BLOOM_FILTER(_TEST)?|(DECODE_BASE64_COMPLEX|COMPLEX_DECODE_BASE64))$/,
  },
};

/** MySQL cuts a name that it makes from an expression's text to this. */
const MADE_NAME_LENGTH = 256;

/** StarRocks' SQL, which MySQL's clients speak. */
export const mysql: Dialect = {
  name: "mysql",
  nameQuote: "`",
  stringQuotes: `'"`,
  backslashEscapes: true,
  blank: /\s+|(?:--|#)[^\n]*|\/\*(?![!+])[\s\S]*?\*\//y,
  // A name may start with a digit.
  word: /[\p{L}\p{N}_$][\p{L}\p{M}\p{N}_$]*/uy,
  number: /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?![\p{L}\p{N}_$])/iuy,
  symbol: /<=>|<>|!=|<=|>=|=>|:=|\|\||&&|@@|\/(?!\*)|[-+*%=<>(),.;?[\]@|&^~!]/y,
  reserved: words(`${standardReserved} DIV FOR MINUS PARTITION QUALIFY REGEXP RLIKE SET`),
  operators: new Map([
    ...standardOperators,
    ...operatorsAt(levels.or, "||", "OR"),
    ...operatorsAt(levels.and, "&&", "AND"),
    ...operatorsAt(levels.comparison, "<=>", "IS NOT DISTINCT FROM"),
    ...operatorsAt(levels.membership, "REGEXP RLIKE", "REGEXP"),
    ...operatorsAt(levels.bitOr, "|", "BITOR"),
    ...operatorsAt(levels.bitAnd, "&", "BITAND"),
    ...operatorsAt(levels.multiplicative, "DIV MOD"),
    ...operatorsAt(levels.bitXor, "^", "BITXOR"),
  ]),
  forms: new Set([
    "array brackets",
    "alias as string",
    "character sets",
    "DUAL",
    "join hints",
    "JOIN without ON",
    "LIMIT offset, count",
    "loose comma",
    "MINUS",
    "semi joins",
    "table options",
  ]),
  columnKey: (name) => name.toLowerCase(),
  unnamedColumn: (position, written) => written?.slice(0, MADE_NAME_LENGTH) ?? `column_${position}`,
  missingFunctions: {
    "JSON functions but Druid's": /^(JSON_\w+|GET_JSON_\w+|TO_JSON)$/,
    "bitmap or HLL functions": /^((BITMAP|HLL)_\w+|TO_BITMAP)$/,
  },
};

/** `mysql` while `sql_mode` has PIPES_AS_CONCAT. */
export const mysqlWithConcatPipes: Dialect = {
  ...mysql,
  operators: new Map([...mysql.operators, ...operatorsAt(levels.bitXor, "||", "CONCAT")]),
};
