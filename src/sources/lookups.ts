// Map lookups. Each is a stored table of `k` and `v`, so it is as durable as any other, and joins on codes like one.
import { z } from "zod";
import { invalidInput, MortiseError, notFound, present } from "../base/errors.ts";
import { validated } from "../base/validate.ts";
import { printQuery } from "../engines/duckdb/print-plan.ts";
import { checkedTableName } from "../plan/bind/ingestion.ts";
import { literal, newColumn } from "../plan/expr.ts";
import { scanAll } from "../plan/plan.ts";
import { LOOKUP_SCHEMA } from "../plan/relation.ts";
import { BOOLEAN, VARCHAR } from "../plan/types.ts";
import type { Storage } from "../storage/storage.ts";
import { tableKey } from "../storage/table.ts";
import type { Rows } from "../storage/write-segments.ts";
import { jsonRows } from "./json-rows.ts";

const lookupSpec = z.looseObject({
  version: z.string({ error: "a lookup needs a version, as text" }),
  lookupExtractorFactory: z.looseObject({
    type: z.literal("map", { error: "only lookups of the type 'map' are supported" }),
    // Checked by hand: a schema would copy a million entries, and lose the key `__proto__`.
    map: z.custom<Record<string, unknown>>(
      (map) => typeof map === "object" && map !== null && !Array.isArray(map),
      "expected an object",
    ),
  }),
});
const specsByTier = z.record(z.string(), z.record(z.string(), lookupSpec));

export interface LookupInfo {
  readonly tier: string;
  readonly name: string;
  readonly version: string;
}

export class Lookups {
  constructor(private readonly storage: Storage) {}

  list(): LookupInfo[] {
    return this.storage
      .tables(LOOKUP_SCHEMA)
      .map(({ name, properties }) => ({ name, tier: properties.tier ?? "", version: properties.version ?? "" }));
  }

  /** The JSON that would post this lookup again. */
  async specText(name: string): Promise<string> {
    const snapshot = await this.storage.snapshot();
    try {
      const table = snapshot.tables.get(tableKey({ schema: LOOKUP_SCHEMA, name }));
      if (!table) throw notFound(`There is no lookup '${name}'`);
      const { relation, columns } = scanAll(snapshot.relation(table));
      const outputs = columns.map(({ column }) => column);
      const entries = printQuery(relation.read(columns, literal(true, BOOLEAN)), outputs, ["k", "v"]);
      const [row] = await snapshot.session.rows<[string | null]>(
        `SELECT json_group_object(k, v)::VARCHAR FROM (${entries})`,
      );
      const factory = `{"type":"map","map":${present(row)[0] ?? "{}"}}`;
      return `{"version":${JSON.stringify(table.properties.version)},"lookupExtractorFactory":${factory}}`;
    } finally {
      await snapshot.close();
    }
  }

  /** Takes `{tier: {name: spec}}`. Nothing is stored unless every spec is valid. */
  async update(config: unknown): Promise<void> {
    const updates = Object.entries(validated(specsByTier, config, "The lookup config")).flatMap(([tier, specs]) =>
      Object.entries(specs).map(([name, { version, lookupExtractorFactory }]) => {
        const info = { tier, name: checkedTableName(name), version };
        this.checkVersion(info);
        return { info, rows: rowsOf(name, lookupExtractorFactory.map) };
      }),
    );
    for (const { info, rows } of updates) {
      const { tier, name, version } = info;
      const write = {
        ...rows,
        schema: LOOKUP_SCHEMA,
        name,
        properties: { tier, version },
        onCommit: () => this.checkVersion(info),
      };
      await this.storage.engine.using((session) => this.storage.writes.write(session, { ...write, overwrite: "all" }));
    }
  }

  async remove(name: string): Promise<void> {
    await this.storage.writes.drop({ schema: LOOKUP_SCHEMA, name });
  }

  private checkVersion({ tier, name, version }: LookupInfo): void {
    const current = this.storage.table({ schema: LOOKUP_SCHEMA, name })?.properties;
    if (!current) return;
    if (current.tier !== tier)
      throw new MortiseError(
        "CONFLICT",
        `Lookup '${name}' is in the tier '${current.tier}', and a name can be in only one`,
      );
    if (version > present(current.version)) return;
    // Druid answers this with 500, and its clients expect that.
    throw new MortiseError(
      "RUNTIME_FAILURE",
      `Lookup '${name}' has version '${current.version}'; a new one must sort after it as text, and '${version}' does not`,
    );
  }
}

function rowsOf(name: string, map: Record<string, unknown>): Rows {
  const pairs = Object.keys(map).map((key) => {
    const value = map[key];
    if (typeof value === "object" && value !== null)
      throw invalidInput(`In lookup '${name}', the value of '${key}' is not text or a number`);
    if (/\p{Cs}/u.test(`${key} ${value}`))
      throw invalidInput(`In lookup '${name}', the entry ${JSON.stringify(key)} holds half of a surrogate pair`);
    return [key, value === null ? null : String(value)];
  });
  const columns = ["k", "v"].map((column) => newColumn(column, VARCHAR));
  return { plan: jsonRows(columns, pairs), columns: columns.map((column) => ({ name: column.name, column })) };
}
