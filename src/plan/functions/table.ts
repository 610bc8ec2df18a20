// The function table: everything that SQL can call, by family. docs/functions.md is generated from it.

import { addressFunctions } from "./addresses.ts";
import { aggregateFunctions } from "./aggregate-functions.ts";
import { arrayFunctions } from "./array-functions.ts";
import type { FunctionEntry } from "./entry.ts";
import { formatFunctions } from "./format.ts";
import { numericFunctions } from "./numeric.ts";
import { operators } from "./operators.ts";
import { regexFunctions } from "./regex.ts";
import { textFunctions } from "./text.ts";
import { timeFunctions } from "./time.ts";
import { windowFunctions } from "./window-functions.ts";

export const functionFamilies: Readonly<Record<string, readonly FunctionEntry[]>> = {
  "Operators and choice": operators,
  Numbers: numericFunctions,
  Text: [...textFunctions, ...regexFunctions, ...formatFunctions],
  "IP addresses": addressFunctions,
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
