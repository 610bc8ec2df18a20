// From what a file holds to a column's type. It is CAST, except that a value which does not convert is an error.
import { call, callWith, type Expr, text } from "../../plan/expr.ts";
import { convert } from "../../plan/functions/cast.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { and, isNotNull, isNull } from "../../plan/functions/logic.ts";
import { arrayOf, BOOLEAN, isNumeric, JSON_TYPE, type SqlType, sameType, typeName, VARCHAR } from "../../plan/types.ts";
import type { Conversion } from "./opened-file.ts";

const TEXTS = arrayOf(VARCHAR);
const HAS_CONTENT = primitive("has_content", BOOLEAN, "(trim($0) <> '')");
const JSON_ELEMENTS = primitive(
  "json_elements",
  TEXTS,
  `CASE WHEN starts_with($0, '[') THEN from_json($0, '["VARCHAR"]') WHEN $0 IS NOT NULL THEN [$0 ->> '$'] END`,
);
const AS_JSON = primitive("as_json", JSON_TYPE, "CAST($0 AS JSON)");
const CONTAINS = primitive("contains", BOOLEAN, "contains($0, $1)");
const SPLIT = primitive("split", TEXTS, "string_split($0, $1)");
const CAST_ELEMENTS = primitive("try_cast", TEXTS, "TRY_CAST($0 AS $T)");
const LOST_ELEMENTS = primitive("lost_elements", BOOLEAN, "(list_count($0) > list_count($1))");

export function converted(value: Expr, to: SqlType): Conversion {
  if (sameType(value.type, to)) return { value };
  const fault = `is not ${isNumeric(to) ? "a number that fits" : "a value of"} the type ${typeName(to)}`;
  if (to.kind === "array" && value.type.kind === "array") {
    const result = callWith(CAST_ELEMENTS, [value], to);
    return { value: result, isBad: call(LOST_ELEMENTS, value, result), fault };
  }
  const result = convert(value, to);
  const isGiven = value.type.kind === "varchar" ? call(HAS_CONTENT, value) : isNotNull(value);
  return { value: result, isBad: and([isNull(result), isGiven]), fault };
}

/** For a value that the file's reader has found to be JSON, and gives as that text. */
export function fromJsonText(json: Expr, to: SqlType): Conversion {
  const isJson = (to.kind === "array" ? to.element : to).kind === "json";
  return isJson ? { value: convert(call(AS_JSON, json), to) } : converted(jsonElements(json), to);
}

/** The elements of a JSON array as text. Any other value is an array of one. */
export function jsonElements(json: Expr): Expr {
  return call(JSON_ELEMENTS, json);
}

/** For a text column of a format that has lists. */
export function singleValue(value: Expr, listDelimiter: string): Conversion {
  const fault = "is a list; declare the column VARCHAR ARRAY, and use ARRAY_TO_MV for multi-value text";
  return { value, isBad: call(CONTAINS, value, text(listDelimiter)), fault };
}

export function splitList(list: Expr, delimiter: string): Expr {
  return call(SPLIT, list, text(delimiter));
}
