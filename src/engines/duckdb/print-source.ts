import { limits } from "../../base/limits.ts";
import { parquetFields, type Source, type TextSource, textField } from "../../plan/relation.ts";
import { quoteFiles, quoteName, quotePath, quoteText } from "./quote.ts";

/** A source as an item of FROM. */
export function printSource(source: Source): string {
  switch (source.kind) {
    case "table":
      return quotePath(source.path);
    case "parquet":
      return `read_parquet(${quoteFiles(source.files)}, hive_partitioning = false)`;
    case "json":
      return numbered(source, printJson(source));
    case "delimited":
      return numbered(source, printDelimited(source));
  }
}

function numbered(source: TextSource, query: string): string {
  return source.numbered
    ? `(SELECT *, row_number() OVER () - 1 AS ${parquetFields.position} FROM (${query}))`
    : `(${query})`;
}

function fileIndex({ indexed }: TextSource): string {
  return indexed ? `, ${parquetFields.fileIndex}` : "";
}

function fileArguments({ files, gzipped }: TextSource): string {
  return `${quoteFiles(files)}, hive_partitioning = false, compression = '${gzipped ? "gzip" : "uncompressed"}'`;
}

type JsonSource = TextSource & { kind: "json" };

const jsonFormats = { lines: "newline_delimited", array: "array", objects: "unstructured" } as const;

function jsonArguments(source: JsonSource): string {
  return `${fileArguments(source)}, format = '${jsonFormats[source.layout]}', maximum_object_size = ${limits.inputRowBytes}`;
}

/** The rows whole, in a field named `object`. */
export function printJsonObjects(source: JsonSource): string {
  const object = "CASE WHEN starts_with(json, '{') THEN json ELSE error('A row is not an object') END";
  return `(SELECT ${object} AS object${fileIndex(source)} FROM read_json_objects(${jsonArguments(source)}))`;
}

function printJson(source: JsonSource): string {
  const { keys } = source;
  const folded = new Set(keys.map(({ name }) => name.toLowerCase()));
  if (folded.size === keys.length && keys.every(({ name }) => /^[^\0]+$/.test(name))) {
    const columns = keys.map(({ name, raw }) => `${quoteName(name)}: '${raw ? "JSON" : "VARCHAR"}'`);
    const fields = keys.map(({ name }, place) => `${quoteName(name)}::VARCHAR AS ${textField(place)}`);
    return `SELECT ${fields.join(", ")}${fileIndex(source)} FROM read_json(${jsonArguments(source)}, records = true, columns = {${columns.join(", ")}})`;
  }
  // The reader above cannot be given both `a` and `A`, nor an empty name. This way parses each line twice.
  const pointers = keys.map(({ name }) => quoteText(`/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`));
  const fields = keys.map(({ raw }, place) => {
    const value = `parts[${place + 1}]`;
    return `${raw ? `NULLIF(${value}::VARCHAR, 'null')` : `${value} ->> '$'`} AS ${textField(place)}`;
  });
  const parts = `json_extract(object, [${pointers.join(", ")}])`;
  return `SELECT ${fields.join(", ")}${fileIndex(source)} FROM (SELECT ${parts} AS parts${fileIndex(source)} FROM ${printJsonObjects(source)})`;
}

function printDelimited(source: TextSource & { kind: "delimited" }): string {
  const fields = Array.from({ length: source.width }, (_, place) => textField(place));
  const quote = quoteText(source.quoted ? '"' : "");
  const options = [
    fileArguments(source),
    "auto_detect = false, strict_mode = true",
    `delim = ${quoteText(source.delimiter)}, quote = ${quote}, escape = ${quote}`,
    `header = ${source.hasHeader}, max_line_size = ${limits.inputRowBytes}`,
    // The default is 16 times the longest line, for each thread.
    `buffer_size = ${limits.inputRowBytes}`,
    `columns = {${fields.map((field) => `${field}: 'VARCHAR'`).join(", ")}}`,
  ];
  return `SELECT *${fileIndex(source)} FROM read_csv(${options.join(", ")}) WHERE COALESCE(${fields.join(", ")}) IS NOT NULL`;
}
