// The function table: everything that SQL can call, by family. docs/functions.md is generated from it.

import { present } from "../../base/errors.ts";
import { addressFunctions } from "./addresses.ts";
import { aggregateFunctions } from "./aggregate-functions.ts";
import { arrayFunctions } from "./array-functions.ts";
import type { FunctionEntry } from "./entry.ts";
import { formatFunctions } from "./format.ts";
import { jsonFunctions } from "./json-functions.ts";
import { mysqlAggregates } from "./mysql/aggregates.ts";
import { mysqlArrays } from "./mysql/arrays.ts";
import { mysqlChoices } from "./mysql/choice.ts";
import { mysqlNumbers } from "./mysql/numbers.ts";
import { mysqlRandom } from "./mysql/random.ts";
import { mysqlText } from "./mysql/text.ts";
import { mysqlTime } from "./mysql/time.ts";
import { numericFunctions } from "./numeric.ts";
import { operators } from "./operators.ts";
import { regexFunctions } from "./regex.ts";
import { sketchFunctions } from "./sketches.ts";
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
  JSON: jsonFunctions,
  Aggregates: aggregateFunctions,
  "Sketches within one expression": sketchFunctions,
  "Window functions": windowFunctions,
};

/** These add to the table in the MySQL dialect, or take the place of its entry. */
export const mysqlFamilies: Readonly<Record<string, readonly FunctionEntry[]>> = {
  "Choice, and the connection": mysqlChoices,
  Numbers: mysqlNumbers,
  "Random values": mysqlRandom,
  Text: mysqlText,
  Time: mysqlTime,
  Arrays: mysqlArrays,
  Aggregates: mysqlAggregates,
};

/** MySQL's names for entries that are there under another. */
export const mysqlSynonyms: Readonly<Record<string, string>> = {
  BIT_SHIFT_LEFT: "BITWISE_SHIFT_LEFT",
  BIT_SHIFT_RIGHT: "BITWISE_SHIFT_RIGHT",
  CARDINALITY: "ARRAY_LENGTH",
  ISNULL: "IS NULL",
  LCASE: "LOWER",
  MULTI_DISTINCT_COUNT: "APPROX_COUNT_DISTINCT",
  NDV: "APPROX_COUNT_DISTINCT",
  STD: "STDDEV_POP",
  STDDEV: "STDDEV_POP",
  UCASE: "UPPER",
  VARIANCE: "VAR_POP",
};

function byName(families: typeof functionFamilies): (readonly [string, FunctionEntry])[] {
  return Object.values(families)
    .flat()
    .flatMap((entry) => entry.names.split(", ").map((name) => [name, entry] as const));
}

export const functionsByName: ReadonlyMap<string, FunctionEntry> = new Map(byName(functionFamilies));

export const mysqlFunctionsByName: ReadonlyMap<string, FunctionEntry> = new Map([
  ...functionsByName,
  ...byName(mysqlFamilies),
  ...Object.entries(mysqlSynonyms).map(([name, other]) => [name, present(functionsByName.get(other))] as const),
]);
