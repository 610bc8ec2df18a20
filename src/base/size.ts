/** In bytes. GB and GiB both mean 2^30, as they do to most people who size memory. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) *([kmgt])(?:i?b)?$/i.exec(text) ?? [];
  if (unit) return Math.floor(Number(amount) * 1024 ** (1 + "kmgt".indexOf(unit.toLowerCase())));
  return text === "0" ? 0 : undefined;
}
