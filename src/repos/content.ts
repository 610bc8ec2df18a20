import { hash } from "node:crypto";

/** The bytes of a file, or everything below a directory. Equal hashes mean equal contents. */
export interface Content {
  readonly hash: string;
  readonly size: number;
}

export interface Entry extends Content {
  readonly path: string;
  readonly type: "file" | "dir";
}

export const HASH = "sha256";

export function hashOf(data: string | Buffer): string {
  return hash(HASH, data, "base64url");
}
