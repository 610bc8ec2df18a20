// The protocol's integers and strings. Integers are little-endian, and a "sized" value starts with its own length.
import { isUtf8 } from "node:buffer";
import { MortiseError } from "../../base/errors.ts";

/** The first byte of a sized integer that does not fit in it, and of a NULL in a text row. */
export const Lead = { null: 0xfb, twoBytes: 0xfc, threeBytes: 0xfd, eightBytes: 0xfe } as const;

export function protocolFault(code: string, message: string): MortiseError {
  return new MortiseError("INVALID_INPUT", message, { code });
}

export function utf8Text(bytes: Buffer, what: string): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw protocolFault("InvalidText", `${what} is not UTF-8 text; connect with the character set utf8mb4`);
}

export class FieldReader {
  private offset = 0;

  constructor(private readonly payload: Buffer) {}

  get position(): number {
    return this.offset;
  }

  bytes(count: number): Buffer {
    const start = this.skip(count);
    return this.payload.subarray(start, start + count);
  }

  /** Unsigned, of up to 6 bytes. */
  integer(width: number): number {
    return this.payload.readUIntLE(this.skip(width), width);
  }

  /** `lead` is its first byte, if that has been read already. */
  sizedInteger(lead = this.integer(1)): number {
    if (lead === Lead.eightBytes) return this.integer(4) + this.integer(4) * 2 ** 32;
    return lead === Lead.threeBytes ? this.integer(3) : lead === Lead.twoBytes ? this.integer(2) : lead;
  }

  sizedBytes(): Buffer {
    return this.bytes(this.sizedInteger());
  }

  /** Up to a zero byte, or else to the end. */
  terminated(): Buffer {
    const end = this.payload.indexOf(0, this.offset);
    return end < 0 ? this.rest() : this.bytes(end + 1 - this.offset).subarray(0, -1);
  }

  rest(): Buffer {
    return this.bytes(this.payload.length - this.offset);
  }

  /** Gives the position that it started from. */
  skip(count: number): number {
    if (this.offset + count > this.payload.length) throw protocolFault("MalformedPacket", "The packet ends too soon");
    this.offset += count;
    return this.offset - count;
  }
}

export function integer(value: number, width: number): Buffer {
  const bytes = Buffer.alloc(width);
  bytes.writeUIntLE(value, 0, Math.min(width, 6));
  return bytes;
}

export function sizedInteger(value: number): Buffer {
  if (value < Lead.null) return Buffer.of(value);
  const [lead, width] =
    value < 2 ** 16 ? [Lead.twoBytes, 2] : value < 2 ** 24 ? [Lead.threeBytes, 3] : [Lead.eightBytes, 8];
  return Buffer.concat([Buffer.of(lead), integer(value, width)]);
}

export function sizedText(text: string): Buffer {
  return Buffer.concat([sizedInteger(Buffer.byteLength(text)), Buffer.from(text)]);
}
