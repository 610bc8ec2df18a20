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
  let size = 0;
  for (let entry = 0; entry < entries.byteLength; entry += ENTRY_BYTES) size += lengthAt(entry);
  const bytes = Buffer.allocUnsafe(size + INLINE_BYTES);
  const target = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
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
      // Strings that were made one after another usually lie that way, and are then fetched as one.
      const address = addressAt(first);
      while (entry < entries.byteLength && lengthAt(entry) > INLINE_BYTES && addressAt(entry) === address + length) {
        length += lengthAt(entry);
        entry += ENTRY_BYTES;
      }
      const pointer = entries.byteOffset + first + 8;
      bytes.set(duckdb.get_data_from_pointer(entries.buffer as ArrayBuffer, pointer, length), filled);
    }
    filled += length;
  }
  return bytes.subarray(0, size);
}
