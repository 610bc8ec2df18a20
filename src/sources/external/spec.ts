// EXTERN's arguments, checked. An option that is not listed here is refused by name, since it might change the rows.
import { z } from "zod";
import { invalidInput, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { validated } from "../../base/validate.ts";
import { bindType } from "../../plan/bind/type-names.ts";
import { nativeTypeName } from "../../sql/parse-operand.ts";
import type { TableFunction } from "../../sql/syntax.ts";
import type { InputColumn } from "./opened-file.ts";
import { delimiterSchema, type ReadingOptions, readingOptions } from "./upload/options.ts";

export const passwordSchema = z.union([
  z.string(),
  z.object({ type: z.literal("default"), password: z.string() }).transform((provider) => provider.password),
]);

const sources = {
  http: z.object({
    type: z.literal("http"),
    uris: z.array(z.string()).min(1),
    httpAuthenticationUsername: z.string().optional(),
    httpAuthenticationPassword: passwordSchema.optional(),
  }),
  local: z.object({
    type: z.literal("local"),
    files: z.array(z.string()).default([]),
    baseDir: z.string().optional(),
    filter: z.string().optional(),
  }),
  s3: z.object({
    type: z.literal("s3"),
    uris: z.array(z.string()).default([]),
    prefixes: z.array(z.string()).default([]),
    objects: z.array(z.object({ bucket: z.string().regex(/^[\w.-]+$/), path: z.string().min(1) })).default([]),
    objectGlob: z.string().optional(),
    properties: z
      .strictObject({
        accessKeyId: passwordSchema,
        secretAccessKey: passwordSchema,
        sessionToken: passwordSchema.optional(),
      })
      .optional(),
    endpointConfig: z.object({ url: z.string().nullish(), signingRegion: z.string().nullish() }).optional(),
    clientConfig: z
      .object({ protocol: z.enum(["http", "https"]).nullish(), enablePathStyleAccess: z.boolean().nullish() })
      .optional(),
  }),
  inline: z.object({ type: z.literal("inline"), data: z.string() }),
};

const { encoding, sheet, skip, decimal, dates, null: nullText, text } = readingOptions.shape;

/** Those of `mortise load`, by the same names. */
const valueOptions = { decimal, dates, null: nullText, text: text.default([]) };
const rowOptions = { header: z.boolean().optional(), skip, ...valueOptions };
const textOptions = { encoding, delimiter: delimiterSchema.optional(), quotes: z.boolean().optional(), ...rowOptions };

const delimitedOptions = {
  columns: z.array(z.string()).optional(),
  findColumnsFromHeader: z.boolean().optional(),
  hasHeaderRow: z.boolean().optional(),
  skipHeaderRows: z.int().min(0).default(0),
  listDelimiter: z.string().min(1).optional(),
  ...textOptions,
};

const formats = {
  json: z.object({ type: z.literal("json"), encoding, ...valueOptions }),
  csv: z.object({ type: z.literal("csv"), ...delimitedOptions }),
  tsv: z.object({ type: z.literal("tsv"), ...delimitedOptions }),
  parquet: z.object({
    type: z.literal("parquet"),
    binaryAsString: z.boolean().default(false),
    text: valueOptions.text,
  }),
  xlsx: z.object({ type: z.literal("xlsx"), sheet, ...rowOptions }),
  auto: z.object({ type: z.literal("auto"), sheet, ...textOptions }),
};

/** These choose among Druid's parsers, or matter only to its sampling. The rows are the same with any value. */
const WITHOUT_EFFECT = ["keepNullColumns", "assumeNewlineDelimited", "useJsonNodeReader"];

export type SourceSpec = z.output<(typeof sources)[keyof typeof sources]>;
export type FormatSpec = z.output<(typeof formats)[keyof typeof formats]>;

interface ExternSpec {
  readonly source: SourceSpec;
  readonly format: FormatSpec;
  readonly columns: readonly InputColumn[] | undefined;
}

export function readSpec(call: TableFunction): ExternSpec {
  if (call.args.length < 1 || call.args.length > 3) {
    throw invalidInput("EXTERN takes an input source, and perhaps an input format and a list of columns");
  }
  const [source, format = { type: "auto" }, signature] = call.args.map((arg, place): unknown => {
    if (arg.kind !== "literal" || arg.form !== "string") throw invalidInput("EXTERN takes strings of JSON", arg.at);
    if (place === 0 && !arg.text.trimStart().startsWith("{")) {
      if (/^s3[an]?:\/\//i.test(arg.text))
        return { type: "s3", [arg.text.endsWith("/") ? "prefixes" : "uris"]: [arg.text] };
      return /^https?:\/\//i.test(arg.text) ? { type: "http", uris: [arg.text] } : { type: "local", files: [arg.text] };
    }
    try {
      return JSON.parse(arg.text);
    } catch {
      // The parser's message quotes the text, which may hold a password.
      throw invalidInput(`Argument ${place + 1} of EXTERN is not valid JSON`, arg.at);
    }
  });
  if (call.columns && signature !== undefined) {
    throw invalidInput("EXTERN takes its columns from EXTEND or from a third argument, not from both");
  }
  const columns =
    signature === undefined
      ? call.columns?.map(({ name, type }) => ({ name, type: bindType(type) }))
      : signatureColumns(signature);
  const names = new Set<string>();
  for (const { name } of columns ?? []) {
    if (names.has(name)) throw invalidInput(`EXTERN has two columns named '${name}'`);
    names.add(name);
  }
  return { source: oneOf(sources, source, "input source"), format: oneOf(formats, format, "input format"), columns };
}

/** For a view, whose text anyone may read. */
export function refusePassword(call: TableFunction): void {
  if (call.name !== "EXTERN" || !hasSecret(readSpec(call).source)) return;
  const message = "A view's text is shown to everyone, so it cannot hold a password, a key or a signed URL";
  throw invalidInput(message, call.at);
}

const SECRET_PARAMETER = /token|secret|passw|pwd|credential|signature|key$|^(?:sig|auth|authorization)$/i;

function hasSecret(source: SourceSpec): boolean {
  if (source.type === "s3") return source.properties !== undefined;
  if (source.type !== "http") return false;
  // A token often stands in the place of the user's name.
  const isSecret = ({ username, password, searchParams }: URL): boolean =>
    username + password !== "" || [...searchParams.keys()].some((name) => SECRET_PARAMETER.test(name));
  return (
    source.httpAuthenticationPassword !== undefined ||
    source.uris.some((uri) => URL.canParse(uri) && isSecret(new URL(uri)))
  );
}

/** A format in the terms of `mortise load`. */
export function readingOptionsOf({ type, ...given }: FormatSpec): ReadingOptions {
  const own = given as Partial<Extract<FormatSpec, { type: "csv" }>>;
  return {
    ...given,
    file: "EXTERN",
    format: type === "auto" ? undefined : type,
    quotes: own.quotes ?? true,
    header: own.header ?? own.findColumnsFromHeader ?? own.hasHeaderRow,
    skip: own.skip ?? (own.skipHeaderRows || undefined),
  };
}

function oneOf<Schemas extends Record<string, z.ZodObject>>(
  schemas: Schemas,
  given: unknown,
  what: string,
): z.output<Schemas[keyof Schemas]> {
  const object = validated(z.looseObject({ type: z.string() }), given, `The ${what}`);
  if (!Object.hasOwn(schemas, object.type)) {
    throw unsupported(`The ${what} '${object.type}' is not supported; use one of ${Object.keys(schemas).join(", ")}`);
  }
  const schema = schemas[object.type] as Schemas[keyof Schemas];
  const known = Object.keys(schema.shape);
  const options = Object.entries(object).filter(([, value]) => value !== null);
  for (const [key, value] of options) {
    if (known.includes(key) || WITHOUT_EFFECT.includes(key) || isSwitchedOff(value)) continue;
    throw unsupported(`The option '${key}' of the ${object.type} ${what} is not supported${suggestion(key, known)}`);
  }
  return validated(schema, Object.fromEntries(options), `The ${object.type} ${what}`) as z.output<
    Schemas[keyof Schemas]
  >;
}

/** Druid's tools write out every option, with `false`, `[]` or `{}` for those not in use. */
function isSwitchedOff(value: unknown): boolean {
  return value === false || (typeof value === "object" && value !== null && Object.keys(value).length === 0);
}

function signatureColumns(signature: unknown): InputColumn[] {
  const schema = z.array(z.object({ name: z.string(), type: z.string() })).min(1);
  return validated(schema, signature, "EXTERN's list of columns").map(({ name, type }) => ({
    name,
    type: bindType(nativeTypeName(type)),
  }));
}
