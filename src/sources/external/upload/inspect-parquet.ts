// The columns of Parquet files, with types that hold the values of all.
import { present } from "../../../base/errors.ts";
import { call, type Expr } from "../../../plan/expr.ts";
import { convert } from "../../../plan/functions/cast.ts";
import { primitive } from "../../../plan/functions/entry.ts";
import {
  BOOLEAN,
  commonType,
  DOUBLE,
  isFloating,
  isNested,
  isNumeric,
  isTime,
  JSON_TYPE,
  NULL,
  type SqlType,
  sameType,
  VARCHAR,
} from "../../../plan/types.ts";
import { absentField, type Conversion } from "../opened-file.ts";
import { ParquetFile } from "../parquet.ts";
import type { TextFile } from "../text-file.ts";
import { type Inspected, type Inspection, matchColumns } from "./described.ts";

const IS_ROUNDED = primitive("is_rounded", BOOLEAN, "($0::DOUBLE::HUGEINT <> $0)");

export async function inspectParquet(
  stored: readonly TextFile[],
  { options, workspace }: Inspection,
): Promise<Inspected> {
  const parquets = await ParquetFile.openAll(stored, workspace, options);
  const groups = matchColumns(parquets);
  const columns = groups.map(({ name, members }) => ({
    name,
    type: options.text.includes(name) ? VARCHAR : members.map((member) => member?.type ?? NULL).reduce(wider),
    neverNull: members.every((member) => member?.neverNull),
  }));
  const files = parquets.map((parquet, index) => ({
    ...parquet.unread,
    fields: columns.map(({ type }, place) => {
      const member = present(groups[place]).members[index];
      if (!member) return absentField(type);
      const field = parquet.fieldOf({ name: member.name, type });
      return member.type.kind === "bigint" && isFloating(type) ? { ...field, convert: exactDouble } : field;
    }),
  }));
  return { format: "parquet", columns, files };
}

function exactDouble(value: Expr): Conversion {
  const fault = "has too many digits for DOUBLE, which is its type in other files; keep it with --text";
  return { value: convert(value, DOUBLE), isBad: call(IS_ROUNDED, value), fault };
}

function wider(a: SqlType, b: SqlType): SqlType {
  const areAlike = sameType(a, b) || [a, b].includes(NULL) || [isNumeric, isTime].some((is) => is(a) && is(b));
  return (areAlike ? commonType(a, b) : undefined) ?? (isNested(a) || isNested(b) ? JSON_TYPE : VARCHAR);
}
