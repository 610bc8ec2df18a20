// The engine could read zstd itself, but takes a file that is cut short for a whole one.
import { closeSync, openSync, readSync } from "node:fs";
import { ZSTDDecoder } from "zstddec/stream";
import { badInput, type InputFile } from "../opened-file.ts";

const READ_BYTES = 2 ** 18;

/** Decodes a stream, and says at the end whether it was whole. */
export async function zstdDecoder(): Promise<(pieces: Iterable<Uint8Array>) => Generator<Uint8Array, boolean>> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return function* (pieces) {
    // On damaged data the decoder neither fails nor moves on. Otherwise each step takes a byte or gives one.
    let stepsLeft = 0;
    function* counted(): Generator<Uint8Array> {
      for (const piece of pieces) {
        stepsLeft = piece.length;
        yield piece;
      }
    }
    try {
      for (const chunk of decoder.decodeStreaming(counted())) {
        if (chunk.length > 0) yield chunk;
        else if (stepsLeft-- < 0) return false;
      }
      return true;
    } catch {
      // It ends within a frame.
      return false;
    }
  };
}

export async function zstdContent({ label, path }: InputFile): Promise<Iterable<Uint8Array>> {
  const decode = await zstdDecoder();
  return (function* (): Generator<Uint8Array> {
    const descriptor = openSync(path, "r");
    function* stored(): Generator<Uint8Array> {
      const buffer = Buffer.allocUnsafe(READ_BYTES);
      for (let length = readSync(descriptor, buffer); length > 0; length = readSync(descriptor, buffer))
        yield buffer.subarray(0, length);
    }
    try {
      if (!(yield* decode(stored()))) throw badInput(label, undefined, "its zstd data is damaged or cut short");
    } finally {
      closeSync(descriptor);
    }
  })();
}
