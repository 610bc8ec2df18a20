// Readers for the values of flags.
import { InvalidArgumentError } from "commander";

export function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to 65535.");
}

/** In bytes. GB and GiB both mean 2^30, as they do to most people who size memory. */
export function size(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) *([kmgt])(?:i?b)?$/i.exec(text) ?? [];
  if (unit) return Math.floor(Number(amount) * 1024 ** (1 + "kmgt".indexOf(unit.toLowerCase())));
  if (text === "0") return 0;
  throw new InvalidArgumentError("Give a size with its unit, such as 512MB or 4GB.");
}

/** A list with commas, which may be given more than once. */
export function hostNames(text: string, earlier: readonly string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (names.every((name) => /^[\w.-]+$/.test(name))) return [...earlier, ...names];
  throw new InvalidArgumentError("Give host names with commas between them, without a scheme or port.");
}
