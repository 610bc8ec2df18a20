// Map lookups. Each is a stored table of `k` and `v`, so it is as durable as any other, and joins on codes like one.
import { z } from "zod";
import { invalidInput, MortiseError } from "../base/errors.ts";
import { validated } from "../base/validate.ts";
import { checkedTableName } from "../plan/bind/ingestion.ts";
import { call, integer, newColumn, text } from "../plan/expr.ts";
import { primitive } from "../plan/functions/entry.ts";
import { computed, project, SINGLE_ROW } from "../plan/plan.ts";
import { LOOKUP_SCHEMA } from "../plan/relation.ts";
import { arrayOf, VARCHAR } from "../plan/types.ts";
import type { Storage } from "../storage/storage.ts";
import type { Rows } from "../storage/write-segments.ts";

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

const PAIR = arrayOf(VARCHAR);
const PARSE_PAIRS = primitive("parse_pairs", arrayOf(PAIR), `from_json($0, '[["VARCHAR"]]')`);
const ELEMENT = primitive("element", VARCHAR, "$0[$1]");

export class Lookups {
  constructor(private readonly storage: Storage) {}

  list(): LookupInfo[] {
    return this.storage
      .tables(LOOKUP_SCHEMA)
      .map(({ name, properties }) => ({ name, tier: properties.tier ?? "", version: properties.version ?? "" }));
  }

  find(tier: string, name: string): LookupInfo | undefined {
    return this.list().find((lookup) => lookup.tier === tier && lookup.name === name);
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
    const current = this.find(tier, name)?.version;
    if (current === undefined || version > current) return;
    // Druid answers this with 500, and its clients expect that.
    throw new MortiseError(
      "RUNTIME_FAILURE",
      `Lookup '${name}' has version '${current}'; a new one must sort after it as text, and '${version}' does not`,
    );
  }
}

/** The entries travel as one JSON constant, which the engine parses far faster than as many rows of VALUES. */
function rowsOf(name: string, map: Record<string, unknown>): Rows {
  const pairs = Object.entries(map).map(([key, value]) => {
    if (typeof value === "object" && value !== null)
      throw invalidInput(`In lookup '${name}', the value of '${key}' is not text or a number`);
    return [key, value === null ? null : String(value)];
  });
  const pair = newColumn("pair", PAIR);
  const items = ["k", "v"].map((column, index) => computed(column, call(ELEMENT, pair, integer(index + 1))));
  const array = call(PARSE_PAIRS, text(JSON.stringify(pairs)));
  return {
    plan: project({ kind: "unnest", input: SINGLE_ROW, array, column: pair }, items),
    columns: items.map(({ column }) => ({ name: column.name, column })),
  };
}
