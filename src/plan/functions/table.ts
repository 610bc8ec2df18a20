// The function table: everything that SQL can call, by family. docs/functions.md is generated from it.
import { aggregateFunctions, windowFunctions } from "./aggregates.ts";
import { arrayFunctions } from "./arrays.ts";
import type { FunctionEntry } from "./entry.ts";
import { numericFunctions } from "./numeric.ts";
import { operators } from "./operators.ts";
import { textFunctions } from "./text.ts";
import { timeFunctions } from "./time.ts";

export const functionFamilies: Readonly<Record<string, readonly FunctionEntry[]>> = {
  "Operators and choice": operators,
  Numbers: numericFunctions,
  Text: textFunctions,
  Time: timeFunctions,
  "Arrays and multi-value text": arrayFunctions,
  Aggregates: aggregateFunctions,
  "Window functions": windowFunctions,
};

export const functionsByName: ReadonlyMap<string, FunctionEntry> = new Map(
  Object.values(functionFamilies)
    .flat()
    .flatMap((entry) => entry.names.split(", ").map((name) => [name, entry] as const)),
);
