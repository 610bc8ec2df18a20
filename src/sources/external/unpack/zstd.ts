// The engine could read zstd itself, but takes a file that is cut short for a whole one.
import { closeSync, openSync, readSync } from "node:fs";
import { ZSTDDecoder } from "zstddec/stream";
import { badInput, type InputFile } from "../opened-file.ts";

const READ_BYTES = 2 ** 18;

export async function zstdContent({ label, path }: InputFile): Promise<Iterable<Uint8Array>> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return (function* (): Generator<Uint8Array> {
    const descriptor = openSync(path, "r");
    // On damaged data the decoder neither fails nor moves on. Otherwise each step takes a byte or gives one.
    let idleSteps = 0;
    function* stored(): Generator<Uint8Array> {
      const buffer = Buffer.allocUnsafe(READ_BYTES);
      for (let length = readSync(descriptor, buffer); length > 0; length = readSync(descriptor, buffer)) {
        idleSteps = 0;
        yield buffer.subarray(0, length);
      }
    }
    try {
      for (const chunk of decoder.decodeStreaming(stored())) {
        if (chunk.length > 0) yield chunk;
        else if (++idleSteps > READ_BYTES) break;
      }
      if (idleSteps <= READ_BYTES) return;
    } catch {
      // It ends within a frame.
    } finally {
      closeSync(descriptor);
    }
    throw badInput(label, undefined, "its zstd data is damaged or cut short");
  })();
}
