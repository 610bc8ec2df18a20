// Druid's JSON functions.
import { invalidInput, present } from "../../base/errors.ts";
import { call, callWith, type Expr, nullOf, text } from "../expr.ts";
import { keyOf } from "../identity.ts";
import { UTC } from "../time.ts";
import { JSON_TYPE, typeName, VARCHAR } from "../types.ts";
import { cast, convert } from "./cast.ts";
import { type FunctionEntry, oneLine, primitive } from "./entry.ts";
import { jsonAt, keysAt, leafPaths, scalarAt } from "./json-path.ts";
import { JSON_ELEMENTS, PARSE_JSON, TRY_PARSE_JSON } from "./json-values.ts";
import { coalesce, FAILURE_MARK, failure } from "./logic.ts";

const OBJECT = primitive("json_object", JSON_TYPE, "json_object($*)", { seesNulls: true, cost: 200 });

/** The engine's own merges go into nested objects and drop a `null`, so here one only removes the keys that `b` has. */
const withoutKeysOfB = `invoke(lambda keys, whole: if(list_has_any(json_keys(whole), keys), json_merge_patch(whole,
  '{' || array_to_string(list_transform(keys, lambda key: to_json(key) || ':null'), ',') || '}'), whole), json_keys(b), a)`;
const joined = (first: string): string =>
  `invoke(lambda head, tail: CASE WHEN strlen(head) = 2 THEN tail WHEN strlen(tail) = 2 THEN head
    ELSE head[:-2] || ',' || tail[2:] END, (${first})::VARCHAR, b::VARCHAR)`;
const MERGE = primitive(
  "json_merge",
  JSON_TYPE,
  oneLine(`invoke(lambda a, b: CASE WHEN a IS NULL OR b IS NULL THEN NULL
    WHEN prefix(a, '{') AND prefix(b, '{') THEN ${joined(withoutKeysOfB)}
    WHEN prefix(a, '[') AND prefix(b, '[') THEN ${joined("a")}
    ELSE error('${FAILURE_MARK} InvalidJson JSON_MERGE takes all objects or all arrays, not '
      || left(a, 30) || ' and ' || left(b, 30)) END, $0, $1)::JSON`),
  { cost: 600, fails: "sometimes" },
);

function parsed(name: string, value: Expr): Expr {
  if (value.type.kind === "varchar") return call(PARSE_JSON, value);
  if (value.type.kind === "json" || value.type.kind === "null") return convert(value, JSON_TYPE);
  throw invalidInput(`${name} takes text or JSON, not ${typeName(value.type)}`);
}

function object(args: readonly Expr[]): Expr {
  if (args.length % 2 === 1) throw invalidInput("JSON_OBJECT takes a value for each key");
  const members = new Map<string, Expr[]>();
  for (let place = 0; place < args.length; place += 2) {
    const key = convert(present(args[place]), VARCHAR);
    const isKnown = key.kind === "literal" && key.value !== null;
    const noKey = failure("InvalidJson", text("A key of JSON_OBJECT is NULL"), VARCHAR);
    const value = present(args[place + 1]);
    const isWrittenAsIs = ["varchar", "bigint", "boolean"].includes(value.type.kind);
    members.set(keyOf(key), [isKnown ? key : coalesce(key, noKey), isWrittenAsIs ? value : convert(value, JSON_TYPE)]);
  }
  return callWith(OBJECT, [...members.values()].flat());
}

export const jsonFunctions: readonly FunctionEntry[] = [
  {
    names: "JSON_VALUE",
    params: ["json: json", "path: text"],
    doc: "The string, number or boolean at the path, as text. `RETURNING type` after the path converts it, or an array.",
    bind: (_, json, path) => scalarAt(json, path),
  },
  {
    names: "JSON_QUERY",
    params: ["json: json", "path: text"],
    doc: "The JSON value at the path.",
    bind: (_, json, path) => jsonAt(json, path),
  },
  {
    names: "JSON_QUERY_ARRAY",
    params: ["json: json", "path: text"],
    doc: "The array at the path, as an array of JSON values. Any other value is an array of one.",
    bind: (_, json, path) => call(JSON_ELEMENTS, jsonAt(json, path)),
  },
  {
    names: "JSON_KEYS",
    params: ["json: json", "path?: text"],
    doc: "The keys of the object at the path, or the offsets of an array, as an array of text.",
    bind: (_, json, path: Expr = text("$")) => keysAt(json, path),
  },
  {
    names: "JSON_PATHS",
    params: ["json: json"],
    doc: "The path of each scalar, and of each array of scalars, in the order written.",
    bind: (_, json) => leafPaths(json),
  },
  {
    names: "JSON_OBJECT",
    params: ["...keysAndValues: any"],
    doc: "An object, written `JSON_OBJECT('a': 1, 'b': x)` or `JSON_OBJECT(KEY 'a' VALUE 1)`.",
    bind: (_, ...args) => object(args),
  },
  {
    names: "JSON_MERGE",
    params: ["first: value", "second: value", "...more: value"],
    doc: "Objects as one, in which the last value of a key wins; or arrays as one. Text is parsed first.",
    bind: (_, ...values) => values.map((value) => parsed("JSON_MERGE", value)).reduce((a, b) => call(MERGE, a, b)),
  },
  {
    names: "PARSE_JSON",
    params: ["text: value"],
    doc: "The value that the text spells. Text that is not JSON is an error.",
    bind: (_, value) => parsed("PARSE_JSON", value),
  },
  {
    names: "TRY_PARSE_JSON",
    params: ["text: value"],
    doc: "As PARSE_JSON, but NULL for anything that is not JSON.",
    bind: (_, value) =>
      value.type.kind === "varchar"
        ? call(TRY_PARSE_JSON, value)
        : value.type.kind === "json"
          ? value
          : nullOf(JSON_TYPE),
  },
  {
    names: "TO_JSON_STRING",
    params: ["json: json"],
    doc: "Any value as JSON text.",
    bind: (_, json) => cast(json, VARCHAR, UTC),
  },
];
