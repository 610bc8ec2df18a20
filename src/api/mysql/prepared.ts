// Prepared statements, and the parameters that each execution brings.
import { MortiseError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { Parameter } from "../../query/parameters.ts";
import { FieldReader, protocolFault, utf8Text } from "./fields.ts";
import { FieldType } from "./messages.ts";

interface Prepared {
  readonly sql: string;
  readonly parameterCount: number;
  /** A client sends them again only when they change. */
  types?: readonly number[];
  /** Values that were sent ahead in pieces, by the parameter's place. */
  readonly longData: Map<number, Buffer[]>;
  longBytes: number;
  /** Long data gets no reply, so a fault in it is reported by the next execution. */
  fault?: MortiseError;
}

const UNSIGNED = 0x8000;

export class PreparedStatements {
  private readonly byId = new Map<number, Prepared>();
  private lastId = 0;
  /** The text and long data of them all. */
  private heldBytes = 0;

  add(sql: string, parameterCount: number): number {
    if (this.byId.size >= limits.preparedStatements || this.heldBytes + sql.length > limits.mysqlCommandBytes) {
      const most = `${limits.preparedStatements} prepared statements, of ${limits.mysqlCommandBytes} bytes in all`;
      throw new MortiseError("CAPACITY_EXCEEDED", `A connection can hold ${most}; close some`, {
        code: "TooManyStatements",
      });
    }
    this.lastId += 1;
    this.heldBytes += sql.length;
    this.byId.set(this.lastId, { sql, parameterCount, longData: new Map(), longBytes: 0 });
    return this.lastId;
  }

  close(id: number): void {
    if (!this.byId.has(id)) return;
    this.reset(id);
    this.heldBytes -= this.find(id).sql.length;
    this.byId.delete(id);
  }

  closeAll(): void {
    this.byId.clear();
    this.heldBytes = 0;
  }

  reset(id: number): void {
    const statement = this.find(id);
    this.heldBytes -= statement.longBytes;
    statement.longData.clear();
    statement.longBytes = 0;
    statement.fault = undefined;
  }

  addLongData(id: number, place: number, bytes: Buffer): void {
    const statement = this.byId.get(id);
    if (!statement) return;
    if (place >= statement.parameterCount) {
      statement.fault = protocolFault(
        "MalformedPacket",
        `Long data was sent for parameter ${place + 1}, which does not exist`,
      );
    } else if (this.heldBytes + bytes.length > limits.mysqlCommandBytes) {
      statement.fault = protocolFault(
        "PacketTooLarge",
        `The parameters are larger than the limit of ${limits.mysqlCommandBytes} bytes`,
      );
    } else {
      const pieces = statement.longData.get(place) ?? [];
      statement.longData.set(place, pieces);
      pieces.push(bytes);
      statement.longBytes += bytes.length;
      this.heldBytes += bytes.length;
    }
  }

  /** Reads the rest of a COM_STMT_EXECUTE. */
  execution(fields: FieldReader): { sql: string; parameters: Parameter[] } {
    const id = fields.integer(4);
    const statement = this.find(id);
    try {
      if (statement.fault) throw statement.fault;
      // A cursor, if one is asked for, is not opened. The reply says so, and the client then reads the rows as usual.
      fields.skip(5);
      return { sql: statement.sql, parameters: statement.parameterCount > 0 ? readParameters(fields, statement) : [] };
    } finally {
      this.reset(id);
    }
  }

  private find(id: number): Prepared {
    const statement = this.byId.get(id);
    if (statement) return statement;
    throw protocolFault("UnknownStatement", `There is no prepared statement with the id ${id}`);
  }
}

function readParameters(fields: FieldReader, statement: Prepared): Parameter[] {
  const nulls = fields.bytes((statement.parameterCount + 7) >> 3);
  if (fields.integer(1)) statement.types = Array.from({ length: statement.parameterCount }, () => fields.integer(2));
  if (!statement.types) throw protocolFault("MalformedPacket", "The parameters have no types");
  return statement.types.map((type, place): Parameter => {
    const what = `Parameter ${place + 1}`;
    const pieces = statement.longData.get(place);
    if (pieces) return { form: "string", text: utf8Text(Buffer.concat(pieces), what) };
    const isNull = (nulls.readUInt8(place >> 3) >> (place & 7)) & 1;
    return readValue(fields, isNull ? FieldType.null : type, what);
  });
}

const integerWidths: ReadonlyMap<number, number> = new Map([
  [FieldType.tiny, 1],
  [FieldType.short, 2],
  [FieldType.year, 2],
  [FieldType.long, 4],
  [FieldType.int24, 4],
  [FieldType.longLong, 8],
]);

function readValue(fields: FieldReader, type: number, what: string): Parameter {
  const id = type & 0xff;
  const width = integerWidths.get(id);
  if (width) {
    const bits = width === 8 ? fields.bytes(8).readBigUInt64LE() : BigInt(fields.integer(width));
    return { form: "number", text: `${type & UNSIGNED ? bits : BigInt.asIntN(width * 8, bits)}` };
  }
  switch (id) {
    case FieldType.null:
      return { form: "null", text: "" };
    case FieldType.float:
      return { type: "FLOAT", value: fields.bytes(4).readFloatLE() };
    // JavaScript clients send every number as a double. Without a type, a whole one is an integer, as LIMIT needs.
    case FieldType.double:
      return { type: "OTHER", value: fields.bytes(8).readDoubleLE() };
    case FieldType.oldDecimal:
    case FieldType.decimal:
      return { form: "number", text: fields.sizedBytes().toString() };
    case FieldType.date:
      return { form: "date", text: readDateTime(fields.sizedBytes()).slice(0, 10) };
    case FieldType.dateTime:
    case FieldType.timestamp:
      return { form: "timestamp", text: readDateTime(fields.sizedBytes()) };
    case FieldType.time:
      return { form: "string", text: readTime(fields.sizedBytes()) };
    default:
      return { form: "string", text: utf8Text(fields.sizedBytes(), what) };
  }
}

const digits = (value: number, count = 2): string => `${value}`.padStart(count, "0");

/** Parts that are zero may be left off the end. */
const padded = (bytes: Buffer): FieldReader => new FieldReader(Buffer.concat([bytes], 12));

function readDateTime(bytes: Buffer): string {
  const parts = padded(bytes);
  const date = `${digits(parts.integer(2), 4)}-${digits(parts.integer(1))}-${digits(parts.integer(1))}`;
  return `${date} ${readClock(parts, 0)}`;
}

function readTime(bytes: Buffer): string {
  const parts = padded(bytes);
  const sign = parts.integer(1) ? "-" : "";
  return sign + readClock(parts, parts.integer(4));
}

function readClock(parts: FieldReader, days: number): string {
  const clock = [days * 24 + parts.integer(1), parts.integer(1), parts.integer(1)]
    .map((part) => digits(part))
    .join(":");
  const micros = parts.integer(4);
  return micros > 0 ? `${clock}.${digits(micros, 6)}` : clock;
}
