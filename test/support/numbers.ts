const DIGITS = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))";

/** A subquery whose column `n` holds each number below 10 to the power of `digits`. */
export function numbers(digits: number) {
  const places = Array.from({ length: digits }, (_, place) => place);
  const sum = places.map((place) => `d${place}.d * ${10 ** place}`).join(" + ");
  return `(SELECT ${sum} AS n FROM ${places.map((place) => `${DIGITS} AS d${place}(d)`).join(", ")})`;
}

/** Runs until it is stopped: no rewrite or index helps with a condition like this one. */
export const ENDLESS = `SELECT COUNT(*) AS c FROM ${numbers(6)} a JOIN ${numbers(6)} b ON MOD(a.n * b.n + a.n, 1009) = 5`;

/** Fails on its last row, long after the first ones have been sent. */
export const FAILS_LATE = `SELECT n, 1 / (999999 - n) AS q FROM (SELECT n FROM ${numbers(6)} ORDER BY n LIMIT 1000000)`;
