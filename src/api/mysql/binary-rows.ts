// Rows of prepared statements, made from text rows: the engine cannot write a number's bytes into a string.
import { FULL_PACKET, framed, HEADER_BYTES } from "./channel.ts";
import { FieldReader, Lead } from "./fields.ts";
import { FieldType, type WireType } from "./messages.ts";

/** Writes the value of this text at `at`, and gives the offset after it. */
type CellWriter = (text: string, out: Buffer, at: number) => number;

const numberOf = (text: string): number => Number(text.replace("inf", "Infinity"));

/** The text is `yyyy-mm-dd[ hh:mm:ss[.ffffff]]`, and the value ends where the text does. */
const writeTime: CellWriter = (text, out, at) => {
  const [year = 0, ...rest] = (text.match(/\d+/g) ?? []).map(Number);
  let end = out.writeUInt16LE(year & 0xffff, at + 1);
  for (const [place, part] of rest.entries())
    end = place < 5 ? out.writeUInt8(part, end) : out.writeUInt32LE(part, end);
  out[at] = end - at - 1;
  return end;
};

const writers: ReadonlyMap<number, CellWriter> = new Map<number, CellWriter>([
  [FieldType.tiny, (text, out, at) => out.writeInt8(Number(text), at)],
  [FieldType.short, (text, out, at) => out.writeInt16LE(Number(text), at)],
  [FieldType.long, (text, out, at) => out.writeInt32LE(Number(text), at)],
  [FieldType.longLong, (text, out, at) => out.writeBigInt64LE(BigInt(text), at)],
  [FieldType.float, (text, out, at) => out.writeFloatLE(numberOf(text), at)],
  [FieldType.double, (text, out, at) => out.writeDoubleLE(numberOf(text), at)],
  [FieldType.date, writeTime],
  [FieldType.dateTime, writeTime],
]);

/** A one-digit cell of two bytes grows to eight, and no other grows by more. */
const MOST_GROWTH = 6;
/** A row's bitmap of NULLs starts with two unused bits. */
const UNUSED_BITS = 2;

export function binaryRows(textPackets: Buffer, types: readonly WireType[]): Buffer {
  const cellWriters = types.map(({ id }) => writers.get(id));
  const leadBytes = 1 + ((types.length + UNUSED_BITS + 7) >> 3);
  const rows = messagesOf(textPackets);
  const out = Buffer.alloc(textPackets.length + rows.length * (leadBytes + types.length * MOST_GROWTH));
  const pieces: Buffer[] = [];
  let [taken, at] = [0, 0];
  for (const row of rows) {
    const start = at + HEADER_BYTES;
    const cells = new FieldReader(row);
    at = start + leadBytes;
    for (let index = 0; index < types.length; index++) {
      const cellStart = cells.position;
      const lead = cells.integer(1);
      if (lead === Lead.null) {
        const bit = index + UNUSED_BITS;
        (out[start + 1 + (bit >> 3)] as number) |= 1 << (bit & 7);
        continue;
      }
      const textStart = cells.skip(cells.sizedInteger(lead));
      const write = cellWriters[index];
      if (write) at = write(row.toString("latin1", textStart, cells.position), out, at);
      else at += row.copy(out, at, cellStart, cells.position);
    }
    if (at - start < FULL_PACKET) out.writeUIntLE(at - start, start - HEADER_BYTES, 3);
    else {
      pieces.push(out.subarray(taken, start - HEADER_BYTES), framed(out.subarray(start, at)));
      taken = at;
    }
  }
  return Buffer.concat([...pieces, out.subarray(taken, at)]);
}

function messagesOf(packets: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  const earlier: Buffer[] = [];
  for (let at = 0; at < packets.length; ) {
    const payload = packets.subarray(at + HEADER_BYTES, at + HEADER_BYTES + packets.readUIntLE(at, 3));
    at += HEADER_BYTES + payload.length;
    if (payload.length === FULL_PACKET) earlier.push(payload);
    else messages.push(earlier.length > 0 ? Buffer.concat([...earlier.splice(0), payload]) : payload);
  }
  return messages;
}
