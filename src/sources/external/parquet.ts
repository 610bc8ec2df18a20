// Parquet files, which know their own columns.
import { MortiseError, present } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { parseType } from "../../engines/duckdb/parse-type.ts";
import { printSource } from "../../engines/duckdb/print-source.ts";
import { call, callWith, type Expr, newColumn, nullOf } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { parquetFields } from "../../plan/relation.ts";
import { BOOLEAN, JSON_TYPE, NULL, type SqlType, typeName, VARCHAR } from "../../plan/types.ts";
import { converted } from "./convert.ts";
import { badInput, type Conversion, type Field, type InputColumn, type OpenedFile } from "./opened-file.ts";
import { type ParquetField, readFooters } from "./parquet-footers.ts";
import type { TextFile } from "./text-file.ts";
import type { Workspace } from "./workspace.ts";

type ParquetColumn = InputColumn & ParquetField;

const AS_TYPE = primitive("cast", VARCHAR, "CAST($0 AS $T)");
const AS_JSON_VALUE = primitive("json_value", JSON_TYPE, "NULLIF(json(CAST($0 AS JSON)), 'null')");
const BASE64 = primitive("base64", VARCHAR, "to_base64($0)");
const DECODE = primitive("decode", VARCHAR, "TRY(decode($0))");
const IS_NOT_TEXT = primitive("is_not_text", BOOLEAN, "($0 IS NOT NULL AND TRY(decode($0)) IS NULL)");
const HAS_NANOS = primitive("has_nanoseconds", BOOLEAN, "(epoch_ns($0) % 1000 <> 0)");

export const isParquet = (head: Buffer): boolean => head.toString("latin1", 0, 4) === "PAR1";

export class ParquetFile {
  private constructor(
    private readonly file: TextFile,
    private readonly workspace: Workspace,
    readonly columns: readonly ParquetColumn[],
    readonly rows: number,
    private readonly binaryAsString: boolean,
  ) {}

  /** Their footers are read together, since a folder may have thousands. */
  static async openAll(
    given: readonly TextFile[],
    workspace: Workspace,
    { binaryAsString = false } = {},
  ): Promise<ParquetFile[]> {
    const files: TextFile[] = [];
    for (const file of given) {
      if (!isParquet(await file.head(4))) throw badInput(file.label, undefined, "it is not a Parquet file");
      files.push(file.gzipped ? await file.rewritten(file.bytes()) : file);
    }
    const footers = await readFooters(files, workspace).catch(async (error) => {
      for (const file of files) await readFooters([file], workspace).catch((own) => refuse(file, own));
      throw error;
    });
    return files.map((file, place) => {
      const { fields, rows } = present(footers[place]);
      const columns = fields.map((field) => ({
        ...field,
        type: /^(JSON|VARIANT|MAP\(.*\))$/s.test(field.engineType) ? JSON_TYPE : parseType(field.engineType),
      }));
      return new ParquetFile(file, workspace, columns, rows, binaryAsString);
    });
  }

  get label(): string {
    return this.file.label;
  }

  /** It has no fields yet. */
  get unread(): Omit<OpenedFile, "fields"> {
    const source = { kind: "parquet", files: [this.file.path] } as const;
    return {
      label: this.label,
      source,
      standsAlone: this.columns.some(({ name }) => name.toLowerCase() === parquetFields.fileIndex),
      estimatedRows: this.rows,
      check: async () => {
        const everyValue = `SELECT max(hash(COLUMNS(*))) FROM ${printSource(source)}`;
        await this.workspace.rows(everyValue).catch((error) => refuse(this.file, error));
      },
    };
  }

  fieldOf({ name, type }: InputColumn): Field & Pick<ParquetColumn, "engineType"> {
    const stored = this.columns.find((column) => column.name === name);
    if (!stored) {
      const known = this.columns.map((column) => column.name);
      throw badInput(this.label, undefined, `it has no column '${name}'${suggestion(name, known)}`);
    }
    const convert = (value: Expr): Conversion => this.convert(value, stored, type);
    try {
      convert(newColumn(name, stored.type));
    } catch {
      throw badInput(this.label, undefined, `its column '${name}' is ${typeName(stored.type)}, not ${typeName(type)}`);
    }
    return { name: stored.field, type: stored.type, engineType: stored.engineType, convert };
  }

  private convert(value: Expr, { type, engineType }: ParquetColumn, to: SqlType): Conversion {
    if (type === NULL) return { value: nullOf(to) };
    if (engineType === "BLOB" && this.binaryAsString) {
      return { isBad: call(IS_NOT_TEXT, value), fault: "is not UTF-8 text", ...converted(call(DECODE, value), to) };
    }
    if (engineType === "BLOB") return converted(call(BASE64, value), to);
    if (type.kind === "json") return converted(call(AS_JSON_VALUE, value), to);
    // CAST would stop at seconds.
    if (type.kind === "timestamp" && to.kind === "varchar") return { value: call(AS_TYPE, value) };
    const conversion = converted(callWith(AS_TYPE, [value], type), to);
    if (!/^TIMESTAMP\w*_NS$/.test(engineType) || to.kind !== "timestamp") return conversion;
    const fault = "has nanoseconds, and a TIMESTAMP stops at microseconds; read it as VARCHAR (mortise load --text)";
    return { ...conversion, isBad: call(HAS_NANOS, value), fault };
  }
}

function refuse({ label }: TextFile, error: unknown): never {
  throw error instanceof MortiseError ? error : badInput(label, undefined, "this Parquet file is damaged or cut short");
}
