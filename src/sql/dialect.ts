/** How one system's SQL departs from the shared grammar and from the plan's meaning. */
export interface Dialect {
  readonly nameQuote: string;
  /** Words that cannot be a name unless quoted. */
  readonly reserved: ReadonlySet<string>;
  /** The name of the unnamed select item at `position`, which counts from 0. */
  unnamedColumn(position: number): string;
  /** A name to try for a column of `*` whose own name is taken. Attempts count from 0. */
  repeatedColumn(name: string, attempt: number): string;
  /** Families of the system's functions that Mortise lacks, each with a pattern for their names. */
  readonly missingFunctions: Readonly<Record<string, RegExp>>;
}

const reserved = `
  ALL AND AS ASC BETWEEN BY CASE CAST CLUSTERED CROSS DESC DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FROM FULL
  GROUP HAVING IN INNER INTERSECT INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT NULL OFFSET ON OR ORDER OUTER PARTITIONED
  PIVOT RIGHT SELECT TABLE THEN TRUE UNION UNPIVOT USING VALUES WHEN WHERE WINDOW WITH`;

export const druid: Dialect = {
  nameQuote: '"',
  reserved: new Set(reserved.trim().split(/\s+/)),
  unnamedColumn: (position) => `EXPR$${position}`,
  repeatedColumn: (name, attempt) => `${name}${attempt}`,
  missingFunctions: {
    JSON: /^(JSON_\w+|(TRY_)?PARSE_JSON|TO_JSON_STRING)$/,
    sketch:
      /^((DS|HLL_SKETCH|THETA_SKETCH|TDIGEST)_\w+|BLOOM_FILTER(_TEST)?|(DECODE_BASE64_COMPLEX|COMPLEX_DECODE_BASE64))$/,
  },
};
