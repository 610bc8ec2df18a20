// The bytes of a batch's text column, end to end. Decoding each string would cost three times the query itself.
import type { DuckDBDataChunk } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";

// duckdb_string_t: a 32-bit length, then up to 12 bytes in place, or else a 4-byte prefix and a 64-bit pointer.
const ENTRY_BYTES = 16;
const INLINE_BYTES = 12;

/** Concatenates the first column, which must be VARCHAR and hold no NULL. */
export function textBytes({ chunk, rowCount }: DuckDBDataChunk): Buffer {
  const entries = duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, 0), rowCount * ENTRY_BYTES);
  const view = new DataView(entries.buffer, entries.byteOffset, entries.byteLength);
  const lengthAt = (entry: number): number => view.getUint32(entry, true);
  const addressAt = (entry: number): number =>
    view.getUint32(entry + 8, true) + view.getUint32(entry + 12, true) * 2 ** 32;

  /** Long strings that were made one after another usually lie that way, and are then fetched as one. */
  function runFrom(first: number): Uint8Array {
    const address = addressAt(first);
    let length = 0;
    for (let entry = first; entry < entries.byteLength; entry += ENTRY_BYTES) {
      if (lengthAt(entry) <= INLINE_BYTES) continue;
      if (addressAt(entry) !== address + length) break;
      length += lengthAt(entry);
    }
    return duckdb.get_data_from_pointer(entries.buffer as ArrayBuffer, entries.byteOffset + first + 8, length);
  }

  let size = 0;
  for (let entry = 0; entry < entries.byteLength; entry += ENTRY_BYTES) size += lengthAt(entry);
  const bytes = Buffer.allocUnsafe(size + INLINE_BYTES);
  const target = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let run: Uint8Array = new Uint8Array();
  let taken = 0;
  for (let entry = 0, filled = 0; entry < entries.byteLength; ) {
    const first = entry;
    let length = lengthAt(first);
    entry += ENTRY_BYTES;
    if (length <= INLINE_BYTES) {
      // Three words, whatever the length: the next string overwrites the excess.
      for (let word = 0; word < INLINE_BYTES; word += 4) {
        target.setInt32(filled + word, view.getInt32(first + 4 + word, true), true);
      }
    } else {
      if (taken === run.length) [run, taken] = [runFrom(first), 0];
      for (; taken + length < run.length && lengthAt(entry) > INLINE_BYTES; entry += ENTRY_BYTES) {
        length += lengthAt(entry);
      }
      bytes.set(run.subarray(taken, taken + length), filled);
      taken += length;
    }
    filled += length;
  }
  return bytes.subarray(0, size);
}
