import { crc32 } from "node:zlib";
import { type Entry, openPromise, type ZipFile } from "yauzl";
import { MortiseError } from "../../../base/errors.ts";
import { checkFileCount } from "../find-files.ts";
import { badInput, type InputFile } from "../opened-file.ts";

export interface Member {
  readonly name: string;
  /** As the archive states it. `bytes` fails rather than give more. */
  readonly size: number;
  bytes(): AsyncIterable<Buffer>;
}

export async function withZip(file: InputFile, work: (members: readonly Member[]) => Promise<void>): Promise<void> {
  const refuse = (error: unknown): never => {
    throw error instanceof MortiseError
      ? error
      : badInput(file.label, undefined, "its zip data is damaged or cut short");
  };
  async function* bytesOf(zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
    if (!entry.canDecodeFileData()) {
      const fault = entry.isEncrypted() ? "has a password" : "is compressed by another method than deflate";
      throw badInput(file.label, undefined, `${entry.fileName} ${fault}; unpack it first`);
    }
    let checksum = 0;
    try {
      for await (const chunk of await zip.openReadStreamPromise(entry)) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    } catch (error) {
      refuse(error);
    }
    if (checksum !== entry.crc32) refuse(undefined);
  }
  async function membersOf(zip: ZipFile): Promise<Member[]> {
    const members: Member[] = [];
    for await (const entry of zip.eachEntry()) {
      const { fileName: name, uncompressedSize: size } = entry;
      if (!name.endsWith("/"))
        checkFileCount(members.push({ name, size, bytes: () => bytesOf(zip, entry) }), file.label);
    }
    return members;
  }

  const zip = await openPromise(file.path, { autoClose: false }).catch(refuse);
  try {
    await work(await membersOf(zip).catch(refuse));
  } finally {
    zip.close();
  }
}
