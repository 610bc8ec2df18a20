// The primitives that take values into JSON and out of it. Casts, file readers and the JSON functions build on them.
import { call, type Expr, type Primitive, text } from "../expr.ts";
import { arrayOf, JSON_TYPE, VARCHAR } from "../types.ts";
import { oneLine, primitive } from "./entry.ts";

/** Any value as the engine writes it in JSON. Text becomes a string. */
export const TO_JSON: Primitive = primitive("to_json", JSON_TYPE, "to_json($0)", { cost: 30 });

/** The value that the text spells, or NULL if it is not JSON. */
export const TRY_PARSE_JSON: Primitive = primitive(
  "try_parse_json",
  JSON_TYPE,
  "NULLIF(CASE WHEN json_valid($0) THEN json($0) END, 'null')",
  { cost: 300 },
);
export const PARSE_JSON: Primitive = primitive("parse_json", JSON_TYPE, "NULLIF(json($0), 'null')", {
  cost: 250,
  fails: "sometimes",
});

/** The elements of an array. Any other value is an array of one. */
export const JSON_ELEMENTS: Primitive = primitive(
  "json_elements",
  arrayOf(JSON_TYPE),
  `CASE WHEN prefix($0, '[') THEN from_json($0, '["JSON"]') WHEN $0 IS NOT NULL THEN [$0] END`,
  { cost: 200 },
);

/** As `JSON_ELEMENTS`, but as text, and NULL for an object or where an element is not a scalar. */
export const JSON_SCALARS: Primitive = primitive(
  "json_values",
  arrayOf(VARCHAR),
  oneLine(`CASE WHEN prefix($0, '[') THEN list_transform(json_value($0, '$[*]'), lambda item: item ->> '$')
    WHEN NOT prefix($0, '{') THEN [$0 ->> '$'] END`),
  { cost: 300 },
);

/**
 * The text of the string, number or boolean at one of the engine's paths. Text that opens with a bracket may be a
 * string or a whole object, and only then is the document parsed again to tell.
 */
export const JSON_SCALAR: Primitive = primitive(
  "json_value",
  VARCHAR,
  oneLine(`invoke(lambda found, whole: if(ascii(found) IN (91, 123), json_value(whole, $1) ->> '$', found),
    json_extract_string($0, $1), $0)`),
  { cost: 200 },
);

/** NULL for an object or an array. */
export function scalarText(json: Expr): Expr {
  return call(JSON_SCALAR, json, text("$"));
}
