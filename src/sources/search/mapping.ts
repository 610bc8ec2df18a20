// From the mappings of one or more indexes to fields, and what each field's index can be trusted with.
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";

interface Property {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Property>>;
  readonly fields?: Readonly<Record<string, Property>>;
  readonly path?: string;
  readonly copy_to?: string | readonly string[];
  readonly ignore_above?: number;
  readonly normalizer?: string;
  readonly null_value?: unknown;
  readonly script?: unknown;
  readonly index?: boolean;
  readonly doc_values?: boolean;
  readonly enabled?: boolean;
}

export interface IndexDescription {
  readonly aliases: Readonly<Record<string, { readonly filter?: object }>>;
  readonly mappings: Property & {
    readonly _source?: { enabled?: boolean; includes?: readonly string[]; excludes?: readonly string[] };
  };
  readonly settings: Readonly<Record<string, string | undefined>>;
}

export type FieldKind = "text" | "integer" | "unsigned" | "double" | "boolean" | "time" | "json";

/** Where the cluster holds a field's values as they were written, to filter by. */
export interface Terms {
  /** The field itself, or a keyword field below it. */
  readonly field: string;
  readonly type: string;
  /** Longer text is left out. */
  readonly longest?: number;
  readonly hasDocValues: boolean;
}

export interface MappedField {
  readonly name: string;
  /** Differs from `name` for an alias. */
  readonly path: string;
  readonly kind: FieldKind;
  /** Its value is in `_source`; or the cluster must give it, as only it knows a date's format; or it was not kept. */
  readonly from: "source" | "fields" | "nowhere";
  readonly isAnalysed?: boolean;
  /** `*` leaves it out. */
  readonly isImplicit?: boolean;
  readonly terms?: Terms;
}

export const integerBits: Readonly<Record<string, number>> = { long: 64, integer: 32, short: 16, byte: 8 };

const typesByKind: Readonly<Record<Exclude<FieldKind, "json">, string>> = {
  text: "keyword text match_only_text wildcard constant_keyword search_as_you_type ip version binary",
  integer: "long integer short byte",
  unsigned: "unsigned_long",
  double: "double float half_float scaled_float",
  boolean: "boolean",
  time: "date date_nanos",
};
const kinds = new Map(
  Object.entries(typesByKind).flatMap(([kind, types]) => types.split(" ").map((type) => [type, kind as FieldKind])),
);
const filterable = new Set(["keyword", "boolean", "date", "double", "float", ...Object.keys(integerBits)]);

/** The fields of all the indexes. Where they differ, a field has the kind that holds all its values, and no shortcuts. */
export function fieldsOf(indexes: readonly IndexDescription[]): MappedField[] {
  return [...groupBy(indexes.flatMap(fieldsOfOne), ({ name }) => name).values()].map((versions) => {
    const first = present(versions[0]);
    if (versions.every((version) => isDeepStrictEqual(version, first))) return first;
    const all = (test: (version: MappedField) => boolean): boolean => versions.every(test);
    const isNumeric = all(({ kind }) => kind === "integer" || kind === "double");
    const kind = all(({ kind }) => kind === first.kind) ? first.kind : isNumeric ? "double" : "text";
    const from = !all(({ from }) => from !== "nowhere")
      ? "nowhere"
      : all(({ from }) => from === "source")
        ? "source"
        : undefined;
    return {
      name: first.name,
      path: first.path,
      kind,
      from: from ?? (kind === "time" ? "fields" : "source"),
      isAnalysed: kind === "text" && versions.some(({ isAnalysed }) => isAnalysed),
    };
  });
}

/** Whether documents may hold values that were never indexed, though the mapping now has their field. */
export function mayHideValues(indexes: readonly IndexDescription[]): boolean {
  return /"dynamic":"?(false|runtime)|"enabled":false/.test(JSON.stringify(indexes.map(({ mappings }) => mappings)));
}

function fieldsOfOne({ mappings, settings }: IndexDescription): MappedField[] {
  const found = new Map<string, { property: Property; isNested: boolean }>();
  const visit = ({ properties = {} }: Property, prefix: string, isNested: boolean): void => {
    for (const [key, property] of Object.entries(properties)) {
      found.set(prefix + key, { property, isNested });
      visit(property, `${prefix}${key}.`, isNested || property.type === "nested");
    }
  };
  visit(mappings, "", false);
  const copiedTo = new Set([...found.values()].flatMap(({ property }) => property.copy_to ?? []));
  const defaultLongest = Number(settings["index.mapping.ignore_above"]) || undefined;

  return [...found].flatMap(([name, own]): MappedField[] => {
    const path = own.property.type === "alias" ? (own.property.path ?? name) : name;
    const { property, isNested } = found.get(path) ?? own;
    const { type = "object", fields = {} } = property;
    const mapped = kinds.get(type) ?? "json";
    // The fields below `nested` are indexed as documents of their own.
    const kind = isNested && mapped === "time" ? "text" : mapped;
    const candidates = [
      [name, property] as const,
      ...Object.entries(fields).map(([key, sub]) => [`${path}.${key}`, sub] as const),
    ];
    // A keyword field below another is checked against its parent's count, which must then miss nothing.
    const isCounted = property.index !== false && property.ignore_above === undefined;
    const usable =
      isNested || copiedTo.has(path)
        ? []
        : candidates.slice(0, isCounted ? undefined : 1).filter(([, each]) => holdsAsWritten(each, kind));
    const termsOf = ([field, each]: (typeof usable)[number]): Terms => ({
      field,
      type: present(each.type),
      longest: kind === "text" ? (each.ignore_above ?? defaultLongest) : undefined,
      hasDocValues: each.doc_values !== false,
    });
    const isAsked = !isNested && (kind === "time" || type === "constant_keyword");
    const field: MappedField = {
      name,
      path,
      kind,
      from: !isKept(path, mappings._source) ? "nowhere" : isAsked ? "fields" : "source",
      isAnalysed: !isNested && property.index !== false && (type === "text" || type === "match_only_text"),
      isImplicit: name !== path || (type === "object" && property.properties !== undefined) || isNested,
      terms: usable[0] && termsOf(usable[0]),
    };
    // `title.keyword` has the values of `title`, and compares exactly.
    const below = candidates.slice(1).filter(([, sub]) => sub.type === "keyword" && name === path);
    return [field, ...below.map(([subName]) => ({ ...field, name: subName, isAnalysed: false, isImplicit: true }))];
  });
}

function holdsAsWritten({ type = "", index, normalizer, null_value, script }: Property, kind: FieldKind): boolean {
  const isAltered = normalizer !== undefined || null_value !== undefined || script !== undefined;
  return filterable.has(type) && kinds.get(type) === kind && index !== false && !isAltered;
}

function isKept(path: string, source: IndexDescription["mappings"]["_source"] = {}): boolean {
  const { enabled = true, includes = [], excludes = [] } = source;
  const covers = (pattern: string): boolean =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}(\\.|$)`).test(path);
  return enabled && (includes.length === 0 || includes.some(covers)) && !excludes.some(covers);
}
