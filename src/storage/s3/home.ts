// One data directory's part of a bucket: `PREFIX/IDENTITY/`. Nothing outside it is ever listed or deleted.
import { MortiseError } from "../../base/errors.ts";
import type { S3 } from "./client.ts";
import { type Address, s3Uri } from "./config.ts";
import { NO_SUCH_OBJECT } from "./errors.ts";

export class Home {
  private readonly stopper = new AbortController();
  private claim: Promise<void> | undefined;

  /** `fingerprint` tells the data directory from a copy of it, which has the same identity. */
  constructor(
    readonly s3: S3,
    private readonly root: Address,
    private readonly fingerprint: string,
  ) {}

  /** Aborts when the server stops. */
  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  address(name: string): Address {
    return { bucket: this.root.bucket, key: this.root.key + name };
  }

  /**
   * Comes before every write and deletion. A copy of a catalog does not know the objects that the original has written
   * since, nor which of its own the original still needs, so it may only read.
   */
  owned(): Promise<void> {
    this.claim ??= this.checkOwner().catch((error) => {
      this.claim = undefined;
      throw error;
    });
    return this.claim;
  }

  close(): void {
    this.stopper.abort(new MortiseError("CANCELED", "The server was stopped"));
    this.s3.close();
  }

  private async checkOwner(): Promise<void> {
    const marker = this.address("owner");
    const owner = await this.s3.text(marker, this.signal).catch((error) => {
      if (error.code !== NO_SUCH_OBJECT) throw error;
    });
    if (owner === undefined) await this.s3.put(marker, this.fingerprint, this.signal);
    else if (owner !== this.fingerprint) {
      const message = `This data directory is a copy of the one that owns ${s3Uri(this.root)}, so it cannot write there. If the original is gone for good, delete the object ${s3Uri(marker)}`;
      throw new MortiseError("CONFLICT", message, { code: "NotStoreOwner" });
    }
  }
}
