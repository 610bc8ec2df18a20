// An index that is not UNIQUE changes no result. Tools make them unasked, as pandas does for a frame's row labels.
import type { Cursor } from "./cursor.ts";
import { parseNames, parseString } from "./parse-create-table.ts";
import type { Name } from "./syntax.ts";

export interface CreateIndex {
  readonly kind: "create index";
  readonly table: Name;
  readonly columns: readonly Name[];
}

export function parseCreateIndex(cursor: Cursor): CreateIndex | undefined {
  if (!cursor.accept("CREATE", "INDEX")) return undefined;
  cursor.identifier("an index");
  cursor.expect("ON");
  const statement = { kind: "create index", table: cursor.name("a table"), columns: parseNames(cursor) } as const;
  if (cursor.accept("USING")) cursor.expectOneOf("BITMAP", "BTREE");
  if (cursor.accept("COMMENT")) parseString(cursor);
  return statement;
}
