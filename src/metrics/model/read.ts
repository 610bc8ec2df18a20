// From what a client sent to specs: `${prefix}` is expanded, and each field is checked.
import { distance } from "fastest-levenshtein";
import type { z } from "zod";
import type { Faults } from "./faults.ts";
import {
  columnSpec,
  linkSpecs,
  linkTypeOf,
  type NodeSpec,
  nodeSpecs,
  nodeTypeSpec,
  type PreaggSpec,
  preaggSpec,
} from "./spec.ts";

export type Written = Readonly<Record<string, unknown>>;

const PREFIX = /\$\{prefix\}/g;
const MOST_TYPING_SLIPS = 2;

/** A field without a value counts as left out, and the REST API's `schema_` as `schema`. */
function expanded(value: unknown, prefix: string): unknown {
  if (typeof value === "string") return value.replace(PREFIX, () => prefix);
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => expanded(item, prefix));
  // In a pre-aggregation's maps the keys are names, and one without a column must be reported.
  const fields = Object.entries(value).filter(([key, field]) => field !== null || /[.$]/.test(key));
  return Object.fromEntries(
    fields.map(([key, field]) => [key === "schema_" ? "schema" : expanded(key, prefix), expanded(field, prefix)]),
  );
}

export function fullNameOf({ name }: Written, namespace: string): string {
  if (typeof name !== "string" || !name.trim()) return "";
  const prefix = namespace && `${namespace}.`;
  const given = String(expanded(name.trim(), prefix));
  return given.startsWith(prefix) ? given : prefix + given;
}

class Reader {
  private readonly fields: Written;
  private readonly label: string;

  constructor(
    written: Written,
    namespace: string,
    private readonly faults: Faults,
  ) {
    const { kind: _, file, ...fields } = written;
    const name = fullNameOf(written, namespace);
    this.label = name || String(file ?? "");
    this.fields = { ...(expanded(fields, namespace && `${namespace}.`) as Written), name: name || undefined };
  }

  node(): NodeSpec | undefined {
    const type = this.parsed(nodeTypeSpec, this.fields);
    const schema = type && nodeSpecs[type.node_type];
    this.checkKeys(this.fields, schema?.shape, "");
    for (const [place, column] of this.objectsAt("columns")) this.checkKeys(column, columnSpec.shape, place);
    for (const [place, link] of this.objectsAt("dimension_links"))
      this.checkKeys(link, linkSpecs[linkTypeOf(link) === "reference" ? "reference" : "join"].shape, place);
    return schema && this.parsed<NodeSpec>(schema, { ...this.fields, ...type });
  }

  preagg(): PreaggSpec | undefined {
    this.checkKeys(this.fields, preaggSpec.shape, "");
    return this.parsed(preaggSpec, this.fields);
  }

  private objectsAt(field: string): [string, object][] {
    return [this.fields[field] ?? []]
      .flat()
      .flatMap((item, place): [string, object][] =>
        typeof item === "object" && item ? [[`${field}.${place}.`, item]] : [],
      );
  }

  private parsed<T>(schema: z.ZodType<T>, fields: Written): T | undefined {
    const { data, error } = schema.safeParse(fields);
    for (const { path, message } of error?.issues ?? []) this.faults.add(this.label, path.join("."), message);
    return data;
  }

  /** A misspelt field would silently change numbers. One that is simply unknown may be from a newer DataJunction. */
  private checkKeys(given: object, shape: object | undefined, place: string): void {
    for (const key of Object.keys(given).filter((each) => shape && !Object.hasOwn(shape, each))) {
      const meant = Object.keys(shape ?? {}).find((known) => distance(known, key.toLowerCase()) <= MOST_TYPING_SLIPS);
      if (meant) this.faults.add(this.label, place + key, `there is no such field. Did you mean '${meant}'?`);
      else this.faults.warn(this.label, place + key, "the field is unknown here, and has no effect");
    }
  }
}

export function readNode(written: Written, namespace: string, faults: Faults): NodeSpec | undefined {
  return new Reader(written, namespace, faults).node();
}

export function readPreagg(written: Written, namespace: string, faults: Faults): PreaggSpec | undefined {
  return new Reader(written, namespace, faults).preagg();
}
