// The few operations that Mortise needs of S3. Importing this loads Amazon's client, so it is imported only when needed.
import { setMaxListeners } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import * as aws from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { severalAtOnce } from "../../base/at-once.ts";
import { limits } from "../../base/limits.ts";
import type { Address, S3Access } from "./config.ts";
import { isUnavailable, s3Error } from "./errors.ts";

export interface S3Object extends Address {
  readonly bytes: number;
  /** With it, a download fails if the object is replaced meanwhile. */
  readonly etag?: string;
  /** Of a listed one, in milliseconds since 1970. */
  readonly modified?: number;
}

export interface ClientOptions extends S3Access {
  /** In place of the credential chain. */
  readonly credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  readonly lookup?: LookupFunction;
}

/** One connection to S3 is slow, so a larger object travels in parts, several at once. */
const PART_BYTES = 16 * 2 ** 20;
const PARTS_AT_ONCE = 4;
const MOST_PARTS = 10_000;
const CONNECT_MS = 5000;
const BODY_ATTEMPTS = 3;

const at = ({ bucket, key }: Address): { Bucket: string; Key: string } => ({ Bucket: bucket, Key: key });

export class S3 {
  private constructor(private readonly client: aws.S3Client) {}

  static async open({ endpoint, region, pathStyle, credentials, lookup }: ClientOptions): Promise<S3> {
    // It warns that later versions will need Node 22. This one is pinned.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
    const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL } = process.env;
    // Callers bound what runs at once. A wait for a free socket would count against the time to connect.
    const agent = { keepAlive: true, maxSockets: Number.POSITIVE_INFINITY, lookup };
    const timeouts = { connectionTimeout: CONNECT_MS, socketTimeout: limits.s3SilenceMs };
    const client = new aws.S3Client({
      endpoint,
      credentials,
      region: region ?? (await new aws.S3Client().config.region().catch(() => "us-east-1")),
      followRegionRedirects: true,
      forcePathStyle: pathStyle ?? Boolean(endpoint ?? AWS_ENDPOINT_URL_S3 ?? AWS_ENDPOINT_URL),
      requestHandler: { ...timeouts, httpAgent: agent, httpsAgent: agent },
    });
    return new S3(client);
  }

  /** The objects whose keys start with that of `prefix`, in the order of their keys. */
  async *list(prefix: Address, signal: AbortSignal): AsyncGenerator<S3Object> {
    const { bucket, key } = prefix;
    let token: string | undefined;
    do {
      const command = new aws.ListObjectsV2Command({ Bucket: bucket, Prefix: key, ContinuationToken: token });
      const page = await this.call("listed", prefix, signal, (options) => this.client.send(command, options));
      for (const { Key = "", Size = 0, ETag, LastModified } of page.Contents ?? [])
        yield { bucket, key: Key, bytes: Size, etag: ETag, modified: LastModified?.getTime() };
      token = page.NextContinuationToken;
    } while (token);
  }

  describe(address: Address, signal: AbortSignal): Promise<S3Object> {
    return this.call("read", address, signal, async (options) => {
      const { ContentLength = 0, ETag } = await this.client.send(new aws.HeadObjectCommand(at(address)), options);
      return { ...address, bytes: ContentLength, etag: ETag };
    });
  }

  text(address: Address, signal: AbortSignal): Promise<string | undefined> {
    return this.call("read", address, signal, async (options) => {
      const { Body } = await this.client.send(new aws.GetObjectCommand(at(address)), options);
      return Body?.transformToString();
    });
  }

  /** `bytes` may be too high, if the object is one part. */
  async download(object: S3Object, path: string, signal: AbortSignal): Promise<void> {
    await writeFile(path, "");
    if (object.bytes <= PART_BYTES) return this.downloadPart(object, path, undefined, signal);
    const { bytes, etag } = object.etag ? object : await this.describe(object, signal);
    const starts = Array.from({ length: Math.ceil(bytes / PART_BYTES) }, (_, place) => place * PART_BYTES);
    await severalAtOnce(starts, PARTS_AT_ONCE, (start) => this.downloadPart({ ...object, etag }, path, start, signal));
  }

  put(address: Address, text: string, signal: AbortSignal): Promise<unknown> {
    const command = new aws.PutObjectCommand({ ...at(address), Body: Buffer.from(text) });
    return this.call("written", address, signal, (options) => this.client.send(command, options));
  }

  upload(object: S3Object, path: string, signal: AbortSignal): Promise<unknown> {
    return this.call("written", object, signal, () => {
      const body = createReadStream(path, { highWaterMark: 2 ** 20 });
      const partSize = Math.max(PART_BYTES, Math.ceil(object.bytes / MOST_PARTS));
      const params = { ...at(object), Body: body };
      const upload = new Upload({ client: this.client, params, partSize, queueSize: PARTS_AT_ONCE });
      const abort = (): unknown => upload.abort();
      signal.addEventListener("abort", abort);
      return upload.done().finally(() => {
        signal.removeEventListener("abort", abort);
        body.destroy();
      });
    });
  }

  /** Inside S3, which does this for objects of up to 5 GB. */
  copy(from: Address, to: Address, signal: AbortSignal): Promise<unknown> {
    const source = `${from.bucket}/${from.key}`.split("/").map(encodeURIComponent).join("/");
    const command = new aws.CopyObjectCommand({ ...at(to), CopySource: source });
    return this.call("written", to, signal, (options) => this.client.send(command, options));
  }

  remove(address: Address, signal: AbortSignal): Promise<unknown> {
    const command = new aws.DeleteObjectCommand(at(address));
    return this.call("deleted", address, signal, (options) => this.client.send(command, options));
  }

  /** The parts of an upload that was cut short are billed, and are in no list of objects. */
  abortUploads(prefix: Address, isAbandoned: (key: string) => boolean, signal: AbortSignal): Promise<void> {
    const { bucket: Bucket, key: Prefix } = prefix;
    return this.call("cleared of unfinished uploads", prefix, signal, async (options) => {
      const { Uploads = [] } = await this.client.send(new aws.ListMultipartUploadsCommand({ Bucket, Prefix }), options);
      for (const { Key = "", UploadId } of Uploads) {
        if (Key.startsWith(Prefix) && isAbandoned(Key))
          await this.client.send(new aws.AbortMultipartUploadCommand({ Bucket, Key, UploadId }), options);
      }
    });
  }

  close(): void {
    this.client.destroy();
  }

  /** The client repeats a request that fails, but not one whose answer breaks off. */
  private async downloadPart(
    object: S3Object,
    path: string,
    start: number | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const Range = start === undefined ? undefined : `bytes=${start}-${start + PART_BYTES - 1}`;
    const command = new aws.GetObjectCommand({ ...at(object), Range, IfMatch: object.etag });
    for (let attempt = 1; ; attempt++) {
      const { Body } = await this.call("read", object, signal, (options) => this.client.send(command, options));
      const file = createWriteStream(path, { flags: "r+", start: start ?? 0, highWaterMark: 2 ** 20 });
      try {
        return await this.call("read", object, signal, () => pipeline(Body as Readable, file, { signal }));
      } catch (error) {
        if (attempt === BODY_ATTEMPTS || !isUnavailable(error)) throw error;
      }
    }
  }

  private async call<T>(
    doing: string,
    address: Address,
    signal: AbortSignal,
    work: (options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    // Each request that is under way listens to it.
    setMaxListeners(0, signal);
    try {
      signal.throwIfAborted();
      return await work({ abortSignal: signal });
    } catch (error) {
      signal.throwIfAborted();
      throw s3Error(error, doing, address);
    }
  }
}
