// The compressed batches that the client cannot read by itself.
import { compressionsAlgorithms } from "@platformatic/kafka";
import { zstdDecoder } from "../external/unpack/zstd.ts";

const { snappy, zstd } = compressionsAlgorithms;
const unsnappy = snappy.decompressSync;

/** Java's producers write this, two versions, and then blocks that each follow their length. */
const XERIAL_MARK = Buffer.from("\x82SNAPPY\0", "latin1");
const XERIAL_HEADER_BYTES = 16;

function unframed(batch: Buffer): Buffer {
  if (!batch.subarray(0, XERIAL_MARK.length).equals(XERIAL_MARK)) return unsnappy(batch);
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < batch.length; ) {
    const end = at + 4 + batch.readUInt32BE(at);
    blocks.push(unsnappy(batch.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

export async function completeCodecs(): Promise<void> {
  Object.assign(snappy, { decompressSync: unframed });
  // Node has it from version 22.15.
  if (zstd.available) return;
  const decode = await zstdDecoder();
  function decompressSync(batch: Buffer): Buffer {
    const chunks: Buffer[] = [];
    const decoding = decode([batch]);
    let step = decoding.next();
    for (; !step.done; step = decoding.next()) chunks.push(Buffer.from(step.value));
    if (!step.value) throw new Error("a batch of its records is damaged");
    return Buffer.concat(chunks);
  }
  Object.assign(zstd, { decompressSync });
}
