// Druid's JSONPath: `$`, then steps of the forms `.name`, `['name']` and `[index]`.
import { invalidInput, present } from "../../base/errors.ts";
import { argsOf, call, type Expr, isCallOf, isLiteral, nullOf, type Primitive, text } from "../expr.ts";
import { arrayOf, BOOLEAN, JSON_TYPE, VARCHAR } from "../types.ts";
import { oneLine, primitive, textOf } from "./entry.ts";
import { JSON_SCALAR, PARSE_JSON } from "./json-values.ts";
import { failure, not, when } from "./logic.ts";
import { CONCAT } from "./operators.ts";

/** Read by JavaScript for a constant path, and by the engine for one that varies by row. */
const STEP = String.raw`\.[^.\['"]+|\['(?s:.*?)'\]|\[-?\d{1,9}\]`;
const constantStep = new RegExp(STEP.replace("(?s:.*?)", ".*?"), "gsy");
const ADVICE = "' is not a JSON path; write one as in $.name, $['a name'] or $.list[0]";

const EXTRACT = primitive("json_query", JSON_TYPE, "NULLIF(json_extract($0, $1), 'null')", { cost: 200 });
const IS_PATH = primitive("is_json_path", BOOLEAN, "regexp_full_match($0, $1)", { cost: 100 });
const STEPS = primitive("json_steps", arrayOf(VARCHAR), "regexp_extract_all($0, $1)", { cost: 200 });
const FOLLOW = primitive(
  "json_query",
  JSON_TYPE,
  oneLine(`NULLIF(list_reduce($1, lambda here, step: json_extract(here, CASE
    WHEN step[2] = '''' THEN '/' || replace(replace(step[3:-3], '~', '~0'), '/', '~1')
    WHEN step[1] = '.' THEN '/' || replace(replace(step[2:], '~', '~0'), '/', '~1')
    ELSE '$' || step END)::VARCHAR, $0::VARCHAR), 'null')::JSON`),
  { cost: 600 },
);

/** What is left to do: a document, and one of the engine's paths into it. */
function locate(json: Expr, path: Expr): readonly [Expr, string] {
  if (isLiteral(path, null)) return [nullOf(JSON_TYPE), "$"];
  const written = textOf(path);
  if (written === undefined) return [call(FOLLOW, json, call(STEPS, checked(path), text(STEP))), "$"];
  const steps = written.slice(1).match(constantStep) ?? [];
  // Druid also takes a dot at the end.
  if (written !== "" && written.replace(/\.$/, "") !== `$${steps.join("")}`) throw invalidInput(`'${written}${ADVICE}`);
  let [document, enginePath] = [json, "$"];
  for (const step of steps) {
    const key = step.startsWith(".") ? step.slice(1) : step.startsWith("['") ? step.slice(2, -2) : undefined;
    if (key === "" || key === "*") {
      // The engine's paths cannot name these two keys, though its pointers can.
      document = call(EXTRACT, call(EXTRACT, document, text(enginePath)), text(`/${key}`));
      enginePath = "$";
    } else enginePath += key === undefined ? step : `."${key.replace(/["\\]/g, "\\$&")}"`;
  }
  return [document, enginePath];
}

function checked(path: Expr): Expr {
  const isPath = call(IS_PATH, path, text(String.raw`|\$(?:${STEP})*\.?`));
  return when(not(isPath), failure("InvalidJsonPath", call(CONCAT, text("'"), path, text(ADVICE)), VARCHAR), path);
}

const KEYS = primitive(
  "json_keys",
  arrayOf(VARCHAR),
  oneLine(`invoke(lambda keys, whole: CASE WHEN len(keys) > 0 THEN keys ELSE CASE json_type(whole, $1) WHEN 'OBJECT' THEN keys
    WHEN 'ARRAY' THEN range(json_array_length(whole, $1)::BIGINT)::VARCHAR[] END END, json_keys($0, $1), $0)`),
  { cost: 200 },
);

/** Each of these parses its document, so text that PARSE_JSON was given needs no parsing first. */
const onText = new Map(
  [EXTRACT, JSON_SCALAR, KEYS].map((fn): [Primitive, Primitive] => [fn, { ...fn, fails: "sometimes" }]),
);

function read(fn: Primitive, document: Expr, enginePath: string): Expr {
  const [unparsed] = isCallOf(document, PARSE_JSON) ? argsOf(document) : [];
  return call(unparsed ? present(onText.get(fn)) : fn, unparsed ?? document, text(enginePath));
}

export function keysAt(json: Expr, path: Expr): Expr {
  return read(KEYS, ...locate(json, path));
}

export function jsonAt(json: Expr, path: Expr): Expr {
  const [document, enginePath] = locate(json, path);
  return enginePath === "$" ? document : read(EXTRACT, document, enginePath);
}

/** The text of a string, number or boolean, and NULL for anything else. */
export function scalarAt(json: Expr, path: Expr): Expr {
  return read(JSON_SCALAR, ...locate(json, path));
}

// A walk by levels, since an expression cannot recurse. It stops at a scalar, and at an array of nothing else.
const isLeaf = (value: string): string =>
  String.raw`(NOT prefix(${value}, '{') AND NOT regexp_matches(${withoutStrings(value)}, '.[\[{]'))`;
const members = String.raw`list_transform(
  if(prefix(node.value, '['), list_transform(range(json_array_length(node.value)::BIGINT), lambda place: '[' || place || ']'),
    list_transform(json_keys(node.value), lambda key: if(regexp_matches(key, '^$|[.''"\[\]]'), '[''' || key || ''']', '.' || key))),
  lambda step: node.path || step)`;
const children = `list_transform(list_zip(${members}, 
  if(prefix(node.value, '['), json_extract(node.value, '$[*]'), json_extract(node.value, '$.*'))),
  lambda child: {'path': child[1], 'value': child[2]})`;
// The bracket at place p that is the kth to open stands at the depth 2k - p.
const depth = String.raw`list_max(list_transform(list_filter(list_transform(
  string_split(regexp_replace(${withoutStrings("document")}, '[^\[\]{}]', '', 'g'), ''),
  lambda bracket, p: if(bracket IN ('[', '{'), p, 0)), lambda p: p > 0), lambda p, k: 2 * k - p))`;

function withoutStrings(json: string): string {
  return String.raw`regexp_replace(${json}, '"(?:[^"\\]|\\.)*"', '', 'g')`;
}

const LEAF_PATHS = primitive(
  "json_paths",
  arrayOf(VARCHAR),
  oneLine(`invoke(lambda document: CASE WHEN document IS NOT NULL THEN list_transform(list_reduce(
    list_transform(range(COALESCE(${depth}, 0)), lambda level: []::STRUCT(path VARCHAR, value JSON)[]),
    lambda nodes, level: flatten(list_transform(nodes, lambda node: if(${isLeaf("node.value")}, [node], ${children}))),
    [{'path': '$', 'value': document}]), lambda node: node.path) END, $0)`),
  { cost: 5000 },
);

export function leafPaths(json: Expr): Expr {
  return call(LEAF_PATHS, json);
}
