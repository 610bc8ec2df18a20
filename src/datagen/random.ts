import type { Distribution } from "./config.ts";

/** Gives a number from 0 up to, but never, 1. */
export type Random = () => number;

/** The SFC32 generator: quick, and with a counter that keeps every seed off short cycles. */
export function seededRandom(seed: number): Random {
  const state = Int32Array.of(0, seed, seed / 2 ** 32, 1);
  const random = (): number => {
    const b = state[1] as number;
    const c = state[2] as number;
    const counter = state[3] as number;
    const result = ((state[0] as number) + b + counter) | 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + result;
    state[3] = counter + 1;
    return (result >>> 0) / 2 ** 32;
  };
  // Seeds that are close together give close numbers at first.
  for (let round = 0; round < 16; round++) random();
  return random;
}

export function sampler(distribution: Distribution, random: Random): () => number {
  switch (distribution.type) {
    case "constant":
      return () => distribution.value;
    case "uniform": {
      // The format reaches up to max + 1, so that a truncated sample can be max.
      const { min, max } = distribution;
      return () => min + random() * (max + 1 - min);
    }
    case "cycle": {
      const { min, max } = distribution;
      let drawn = 0;
      return () => min + (drawn++ % Math.floor(max + 1 - min));
    }
    case "exponential":
      return () => -distribution.mean * Math.log(1 - random());
    case "normal": {
      const { mean, stddev } = distribution;
      return () => mean + stddev * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    }
  }
}

/** The sample is the index. Samples past either end of `items` pile up on that end. */
export function picker<T>(items: readonly T[], distribution: Distribution, random: Random): () => T {
  const sample = sampler(distribution, random);
  return () => items[Math.max(0, Math.min(items.length - 1, Math.trunc(sample())))] as T;
}
