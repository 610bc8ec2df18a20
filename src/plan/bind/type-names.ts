// The names that each dialect has for types.
import { invalidInput, present, type Span, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { type Dialect, druid } from "../../sql/dialect.ts";
import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  isFloating,
  JSON_TYPE,
  LARGEINT,
  MAX_DECIMAL_PRECISION,
  type SqlType,
  TIMESTAMP,
  VARCHAR,
} from "../types.ts";

interface WrittenType {
  readonly name: string;
  readonly parameters?: readonly number[];
  readonly isArray: boolean;
  readonly at?: Span;
}

interface NamedType {
  /** A DECIMAL here is the one meant without parameters. */
  readonly type: SqlType;
  /** For an integer that is computed as a BIGINT, but holds less. */
  readonly bits?: number;
}

function named(names: string, type: SqlType, bits?: number): [string, NamedType][] {
  return names.split(" ").map((name) => [name, { type, bits }]);
}

const shared = [
  ...named("VARCHAR CHAR CHARACTER STRING TEXT", VARCHAR),
  ...named("BIGINT", BIGINT),
  ...named("DOUBLE REAL", DOUBLE),
  ...named("FLOAT", FLOAT),
  ...named("BOOLEAN", BOOLEAN),
  ...named("TIMESTAMP", TIMESTAMP),
  ...named("DATE", DATE),
  ...named("JSON COMPLEX<JSON>", JSON_TYPE),
];

const ownTypes: Readonly<Record<"druid" | "mysql", ReadonlyMap<string, NamedType>>> = {
  druid: new Map([
    ...shared,
    ...named("INTEGER INT SMALLINT TINYINT LONG", BIGINT),
    // Druid computes DECIMAL as a double.
    ...named("DECIMAL NUMERIC", DOUBLE),
  ]),
  mysql: new Map([
    ...shared,
    ...named("TINYTEXT MEDIUMTEXT LONGTEXT", VARCHAR),
    ...named("BOOL", BOOLEAN),
    ...named("TINYINT", BIGINT, 8),
    ...named("SMALLINT", BIGINT, 16),
    ...named("INT INTEGER", BIGINT, 32),
    ...named("SIGNED UNSIGNED", BIGINT),
    ...named("LARGEINT", LARGEINT),
    ...named("DECIMAL NUMERIC NUMBER", decimal(10, 0)),
    ...named("DECIMAL32", decimal(9, 9)),
    ...named("DECIMAL64", decimal(18, 9)),
    ...named("DECIMAL128", decimal(38, 9)),
    ...named("DECIMALV2", decimal(27, 9)),
    ...named("DATETIME", TIMESTAMP),
  ]),
};

const typesByName = { ...ownTypes, metrics: new Map([...ownTypes.mysql, ...named("LONG", BIGINT)]) };

const FLOAT_PRECISION_BITS = 24;

const lacking = /^(MAP|STRUCT|BITMAP|HLL|PERCENTILE)$/;

export function bindType({ name, parameters = [], isArray, at }: WrittenType, dialect: Dialect = druid): SqlType {
  const known = typesByName[dialect.name];
  let type = known.get(name)?.type;
  if (lacking.test(name)) throw unsupported(`The type ${name} is not supported`, at);
  if (!type && /^COMPLEX</i.test(name)) throw unsupported(`The type ${name} is not supported: no sketch is stored`, at);
  if (!type) throw invalidInput(`Unknown type '${name}'${suggestion(name, known.keys())}`, at);
  const [precision, scale = 0] = parameters;
  if (dialect.name === "mysql" && isFloating(type) && precision !== undefined) {
    if (parameters.length > 1) throw unsupported(`${name}(${parameters}) is not supported; use DECIMAL to round`, at);
    if (precision > FLOAT_PRECISION_BITS) type = DOUBLE;
  }
  if (type.kind === "decimal" && precision !== undefined) {
    if (
      !parameters.every(Number.isInteger) ||
      precision < 1 ||
      precision > MAX_DECIMAL_PRECISION ||
      scale > precision
    ) {
      const rule = `a precision from 1 to ${MAX_DECIMAL_PRECISION}, and a scale of at most that`;
      throw invalidInput(`${name}(${parameters}) is not a type: it takes ${rule}`, at);
    }
    type = decimal(precision, scale);
  }
  return isArray ? arrayOf(type) : type;
}

/** How many bits the named integer type has, if fewer than the BIGINT that it is computed as. */
export function integerBits({ name, isArray }: WrittenType, dialect: Dialect): number | undefined {
  return isArray ? undefined : typesByName[dialect.name].get(name)?.bits;
}

export function narrowIntegerName(bits: number): string {
  return present([...typesByName.mysql].find(([, named]) => named.bits === bits))[0];
}
