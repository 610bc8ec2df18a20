import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  NULL,
  type SqlType,
  TIMESTAMP,
  VARCHAR,
} from "../../plan/types.ts";

const plainTypes: readonly (readonly [RegExp, SqlType])[] = [
  [/^BOOLEAN$/, BOOLEAN],
  [/^(BIGINT|U?(TINYINT|SMALLINT|INTEGER))$/, BIGINT],
  [/^UBIGINT$/, decimal(20, 0)],
  [/^FLOAT$/, FLOAT],
  [/^DOUBLE$/, DOUBLE],
  [/^DATE$/, DATE],
  [/^TIMESTAMP/, TIMESTAMP],
  [/^"?NULL"?$/, NULL],
];

/** The type that holds the values of one of DuckDB's, given as DESCRIBE writes it. Text holds those that no other does. */
export function parseType(written: string): SqlType {
  const tokens = written.match(/"(?:[^"]|"")*"|'(?:[^']|'')*'|\[\d*\]|[(),]|[^\s(),[]+/g)?.reverse() ?? [];
  const take = (): string => tokens.pop() ?? ")";
  const isWord = (token = ")"): boolean => !/^[(),[]/.test(token);

  /** The items between parentheses, if those come next. */
  function list<T>(item: () => T): T[] {
    const items: T[] = [];
    if (tokens.at(-1) !== "(") return items;
    while (take() !== ")") items.push(item());
    return items;
  }

  function type(): SqlType {
    const name = take();
    // As in TIMESTAMP WITH TIME ZONE.
    while (isWord(tokens.at(-1))) take();
    let result = plainTypes.find(([pattern]) => pattern.test(name))?.[1] ?? VARCHAR;
    if (name === "STRUCT") {
      const unquoted = (token: string): string => token.replace(/^"(.*)"$/s, "$1").replaceAll('""', '"');
      result = { kind: "struct", fields: list(() => ({ name: unquoted(take()), type: type() })) };
    } else if (name === "DECIMAL") {
      const [precision = 18, scale = 3] = list(() => Number(take()));
      result = decimal(precision, scale);
    } else list(type);
    for (; tokens.at(-1)?.startsWith("["); take()) result = arrayOf(result);
    return result;
  }

  return type();
}
