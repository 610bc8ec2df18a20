// IP addresses.

import { isIPv4, isIPv6 } from "node:net";
import { invalidInput } from "../../base/errors.ts";
import { call, type Expr, FALSE, integer, text } from "../expr.ts";
import { BIGINT, isNumeric, VARCHAR } from "../types.ts";
import { convert } from "./cast.ts";
import { type FunctionEntry, oneLine, portable, primitive, textOf } from "./entry.ts";
import { coalesce, equal } from "./logic.ts";
import { sparkText } from "./spark.ts";

const octet = String.raw`(25[0-5]|2[0-4]\d|1?\d?\d)`;
const PARSE_V4 = primitive(
  "ipv4_parse",
  BIGINT,
  oneLine(String.raw`CASE WHEN regexp_full_match($0, '(${octet}\.){3}${octet}')
    THEN invoke(lambda p: ((p[1] * 256 + p[2]) * 256 + p[3]) * 256 + p[4], string_split($0, '.')::BIGINT[]) END`),
  {
    spark: oneLine(`CASE WHEN $0 RLIKE ${sparkText(`^(${octet}\\.){3}${octet}\\z`)}
 THEN aggregate(split($0, '[.]'), 0L, (total, part) -> total * 256 + int(part)) END`),
    cost: 150,
  },
);
const WITHIN_V4 = portable("ipv4", BIGINT, "CASE WHEN $0 BETWEEN 0 AND 4294967295 THEN $0 END");
const V4_TEXT = primitive(
  "ipv4_text",
  VARCHAR,
  "CASE WHEN $0 IS NOT NULL THEN concat_ws('.', $0 >> 24, $0 >> 16 & 255, $0 >> 8 & 255, $0 & 255) END",
  {
    spark:
      "CASE WHEN $0 IS NOT NULL THEN printf('%d.%d.%d.%d', $0 div 16777216, ($0 div 65536) & 255, ($0 div 256) & 255, $0 & 255) END",
    cost: 60,
  },
);
const V4_NETWORK = primitive("ipv4_network", BIGINT, "($0 >> (32 - $1))", { spark: "shiftright($0, int(32 - $1))" });

const groups = "[0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})";
const omitted = "8 - len(regexp_extract_all($0, '[^:]+'))";
const sparkOmitted = "8 - regexp_count($0, '[^:]+')";
/** The first bits of an IPv6 address, as text. */
const V6_NETWORK = primitive(
  "ipv6_network",
  VARCHAR,
  oneLine(`CASE WHEN regexp_full_match($0, '${groups}{7}')
    OR (regexp_full_match($0, '(${groups}*)?::(${groups}*)?') AND ${omitted} > 0)
    THEN left(list_aggregate(list_transform(regexp_extract_all(replace($0, '::', repeat(':0:', ${omitted})), '[^:]+'),
      lambda part: TRY_CAST('0x' || part AS USMALLINT)::BIT::VARCHAR), 'string_agg', ''), $1) END`),
  {
    spark: oneLine(String.raw`CASE WHEN $0 RLIKE '^${groups}{7}\\z'
    OR ($0 RLIKE '^(${groups}*)?::(${groups}*)?\\z' AND ${sparkOmitted} > 0)
    THEN left(array_join(transform(regexp_extract_all(replace($0, '::', repeat(':0:', ${sparkOmitted})), '[^:]+', 0),
      part -> lpad(conv(part, 16, 2), 16, '0')), ''), int($1)) END`),
    cost: 500,
  },
);

function v4Number(address: Expr): Expr {
  return isNumeric(address.type)
    ? call(WITHIN_V4, convert(address, BIGINT))
    : call(PARSE_V4, convert(address, VARCHAR));
}

function subnetOf(constant: Expr, isAddress: (text: string) => boolean, example: string, bits: number): [Expr, Expr] {
  const written = textOf(constant) ?? "NULL";
  const [, address = "", length = bits] = /^([^/%]*)(?:\/(\d+))?$/.exec(written) ?? [];
  if (!isAddress(address) || Number(length) > bits)
    throw invalidInput(`'${written}' is not a subnet such as '${example}'`);
  return [text(address), integer(Number(length))];
}

export const addressFunctions: readonly FunctionEntry[] = [
  {
    names: "IPV4_PARSE",
    params: ["address: value"],
    doc: "An IPv4 address as a number. NULL if it is not an address.",
    bind: (_, address) => v4Number(address),
  },
  {
    names: "IPV4_STRINGIFY",
    params: ["address: value"],
    doc: "An IPv4 address as dotted text. NULL if it is not an address.",
    bind: (_, address) => call(V4_TEXT, v4Number(address)),
  },
  {
    names: "IPV4_MATCH",
    params: ["address: value", "subnet: const text"],
    doc: "Whether the address, as text or a number, is in a subnet such as `'10.0.0.0/8'`. Never NULL.",
    bind(_, address, subnet) {
      const [base, length] = subnetOf(subnet, isIPv4, "10.0.0.0/8", 32);
      return coalesce(
        equal(call(V4_NETWORK, v4Number(address), length), call(V4_NETWORK, v4Number(base), length)),
        FALSE,
      );
    },
  },
  {
    names: "IPV6_MATCH",
    params: ["address: text", "subnet: const text"],
    doc: "Whether the address, in hexadecimal groups, is in a subnet such as `'2001:db8::/32'`. Never NULL.",
    bind(_, address, subnet) {
      const [base, length] = subnetOf(subnet, (given) => isIPv6(given) && !given.includes("."), "2001:db8::/32", 128);
      return coalesce(equal(call(V6_NETWORK, address, length), call(V6_NETWORK, base, length)), FALSE);
    },
  },
];
