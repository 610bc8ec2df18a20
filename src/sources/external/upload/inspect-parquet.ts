// The columns of Parquet files, with types that hold the values of all.
import { present } from "../../../base/errors.ts";
import {
  commonType,
  isNested,
  isNumeric,
  isTime,
  JSON_TYPE,
  NULL,
  type SqlType,
  sameType,
  VARCHAR,
} from "../../../plan/types.ts";
import { absentField } from "../opened-file.ts";
import { ParquetFile } from "../parquet.ts";
import type { TextFile } from "../text-file.ts";
import { type Inspected, type Inspection, matchColumns } from "./described.ts";

export async function inspectParquet(
  stored: readonly TextFile[],
  { options, workspace }: Inspection,
): Promise<Inspected> {
  const parquets: ParquetFile[] = [];
  for (const file of stored) parquets.push(await ParquetFile.open(file, workspace, options));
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
      return member ? parquet.fieldOf({ name: member.name, type }) : absentField(type);
    }),
  }));
  return { format: "parquet", columns, files };
}

function wider(a: SqlType, b: SqlType): SqlType {
  const areAlike = sameType(a, b) || [a, b].includes(NULL) || [isNumeric, isTime].some((is) => is(a) && is(b));
  return (areAlike ? commonType(a, b) : undefined) ?? (isNested(a) || isNested(b) ? JSON_TYPE : VARCHAR);
}
