// What the server sends, other than rows.
import type { MortiseError } from "../../base/errors.ts";
import type { SqlType } from "../../plan/types.ts";
import type { Connection } from "../../query/connection.ts";
import { mysqlCode } from "../../query/mysql-codes.ts";
import type { Origin } from "../../query/origins.ts";
import type { Done } from "../../query/outcome.ts";
import { COLLATION_ID, TEXT_LENGTH } from "../../sources/mysql/describe.ts";
import type { ColumnDeclaration } from "../../storage/table.ts";
import { framed } from "./channel.ts";
import { integer, sizedInteger, sizedText } from "./fields.ts";

export const FieldType = {
  oldDecimal: 0,
  tiny: 1,
  short: 2,
  long: 3,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  longLong: 8,
  int24: 9,
  date: 10,
  time: 11,
  dateTime: 12,
  year: 13,
  decimal: 246,
  varString: 253,
} as const;

const Status = { inTransaction: 0x1, autocommit: 0x2, moreResults: 0x8 } as const;
const Flag = { binary: 0x80, number: 0x8000 } as const;
const BINARY_COLLATION_ID = 63;
/** In place of a scale: as many digits as the value needs. */
const ANY_SCALE = 31;
/** Clients built on MySQL's C library keep no more of a message. */
const MESSAGE_CHARACTERS = 511;

export function statusOf({ transaction, variables }: Connection, hasMore = false): Buffer {
  const autocommit = variables.get("autocommit") ? Status.autocommit : 0;
  return integer((transaction ? Status.inTransaction : 0) | autocommit | (hasMore ? Status.moreResults : 0), 2);
}

export function okMessage(connection: Connection, done?: Done, hasMore?: boolean): Buffer {
  return framed(
    Buffer.of(0),
    sizedInteger(done?.affectedRows ?? 0),
    sizedInteger(0),
    statusOf(connection, hasMore),
    integer(done ? connection.warnings.length : 0, 2),
    ...(done?.info ? [sizedText(done.info)] : []),
  );
}

/** Ends a list of columns, or of rows. */
export function endMessage(connection: Connection, hasMore?: boolean): Buffer {
  return framed(Buffer.of(0xfe), integer(connection.warnings.length, 2), statusOf(connection, hasMore));
}

export function errorMessage(error: MortiseError): Buffer {
  const [number, sqlState] = mysqlCode(error);
  return framed(
    Buffer.of(0xff),
    integer(number, 2),
    Buffer.from(`#${sqlState}${error.message.slice(0, MESSAGE_CHARACTERS)}`),
  );
}

export interface WireType {
  readonly id: number;
  /** The most bytes that a value's text takes. */
  readonly length: number;
  readonly scale?: number;
}

const narrowIntegers: ReadonlyMap<number | undefined, WireType> = new Map([
  [8, { id: FieldType.tiny, length: 4 }],
  [16, { id: FieldType.short, length: 6 }],
  [32, { id: FieldType.long, length: 11 }],
]);

export function wireType(type: SqlType, declared?: ColumnDeclaration): WireType {
  switch (type.kind) {
    case "null":
      return { id: FieldType.null, length: 0 };
    case "boolean":
      return { id: FieldType.tiny, length: 1 };
    case "bigint":
      return narrowIntegers.get(declared?.bits) ?? { id: FieldType.longLong, length: 20 };
    case "largeint":
      return { id: FieldType.decimal, length: 40 };
    case "decimal":
      return { id: FieldType.decimal, length: type.precision + (type.scale > 0 ? 2 : 1), scale: type.scale };
    case "float":
      return { id: FieldType.float, length: 12, scale: ANY_SCALE };
    case "double":
      return { id: FieldType.double, length: 22, scale: ANY_SCALE };
    case "date":
      return { id: FieldType.date, length: 10 };
    case "timestamp":
      return { id: FieldType.dateTime, length: 26, scale: 6 };
    default:
      return { id: FieldType.varString, length: (declared?.bytes ?? TEXT_LENGTH) * 4 };
  }
}

export interface ColumnDescription {
  readonly name: string;
  readonly type: WireType;
  readonly origin?: Origin;
}

export function columnMessage(
  { name, type: { id, length, scale = 0 }, origin }: ColumnDescription,
  ...extra: Buffer[]
): Buffer {
  const table = origin?.table ?? "";
  const isText = id === FieldType.varString;
  const isTime = id === FieldType.date || id === FieldType.dateTime;
  return framed(
    // The catalog, the database, the table and the column, the last two both as aliased and as stored.
    ...["def", origin?.schema ?? "", table, table, name, origin?.column ?? name].map(sizedText),
    sizedInteger(12),
    integer(isText ? COLLATION_ID : BINARY_COLLATION_ID, 2),
    integer(length, 4),
    Buffer.of(id),
    integer(isText ? 0 : Flag.binary | (isTime ? 0 : Flag.number), 2),
    Buffer.of(scale, 0, 0),
    ...extra,
  );
}

export function columnList(columns: readonly ColumnDescription[], connection: Connection): Buffer {
  if (columns.length === 0) return Buffer.alloc(0);
  return Buffer.concat([...columns.map((column) => columnMessage(column)), endMessage(connection)]);
}
