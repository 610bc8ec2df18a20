import { BIGINT, commonType, DOUBLE, isNumeric, isTime, type SqlType } from "../../types.ts";
import { type TypeRules, toNumber } from "../coerce.ts";
import { mysqlCast } from "./cast.ts";

/** A time that meets a number is its digits. No DECIMAL holds every LARGEINT, so those two meet as doubles. */
function mysqlCommonType(a: SqlType, b: SqlType): SqlType | undefined {
  if (isTime(a) && isNumeric(b)) return mysqlCommonType(BIGINT, b);
  if (isTime(b) && isNumeric(a)) return mysqlCommonType(a, BIGINT);
  const kinds = [a.kind, b.kind];
  return kinds.includes("largeint") && kinds.includes("decimal") ? DOUBLE : commonType(a, b);
}

export const mysqlRules: TypeRules = {
  cast: mysqlCast,
  commonType: mysqlCommonType,
  toNumber(value) {
    if (value.type.kind === "varchar") return mysqlCast(value, DOUBLE);
    return isTime(value.type) ? mysqlCast(value, BIGINT) : toNumber(value);
  },
};
