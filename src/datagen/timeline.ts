import { invalidInput } from "../base/errors.ts";

/** An endless series of events in order of time. Times are milliseconds since 1970. */
export interface Timeline {
  nextTime(): number;
  /** Plays the next event, and gives its JSON line, or "" if it leaves no record. */
  step(): string;
  activeEntities(): number;
}

const YEAR_0 = Date.parse("0000-01-01T00:00:00Z");
const YEAR_10000 = Date.UTC(10_000, 0);

/** `2024-01-01T10:00:00.001`, in UTC. */
export function formatTime(time: number): string {
  if (!(time >= YEAR_0 && time < YEAR_10000)) throw invalidInput("A generated time lies outside the years 0 to 9999");
  return new Date(time).toISOString().slice(0, -1);
}

/** `before`, the time and `after`. Quicker than `formatTime` for times that follow one another closely. */
export function runningClock(before: string, after: string): (time: number) => string {
  const fractions = Array.from({ length: 1000 }, (_, millis) => [`${millis}`.padStart(3, "0"), after].join(""));
  let second = Number.NaN;
  let prefix = "";
  return (time) => {
    if (!(time >= second && time < second + 1000)) {
      second = Math.floor(time / 1000) * 1000;
      prefix = [before, formatTime(second).slice(0, -3)].join("");
    }
    return prefix + fractions[Math.floor(time - second)];
  };
}
