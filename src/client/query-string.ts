export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** Leaves out what is undefined. */
export function queryString(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])));
}
