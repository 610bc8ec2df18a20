// Readers for the values of flags.
import { InvalidArgumentError } from "commander";
import { parseSize } from "../base/size.ts";

export function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to 65535.");
}

export function size(text: string): number {
  const bytes = parseSize(text);
  if (bytes !== undefined) return bytes;
  throw new InvalidArgumentError("Give a size with its unit, such as 512MB or 4GB.");
}

/** A list with commas, which may be given more than once. */
export function hostNames(text: string, earlier: readonly string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (names.every((name) => /^[\w.-]+$/.test(name))) return [...earlier, ...names];
  throw new InvalidArgumentError("Give host names with commas between them, without a scheme or port.");
}
