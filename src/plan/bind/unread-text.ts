// In Druid, text that is no number is unequal to a constant number, and to a subquery's. CAST alone would make that NULL,
// and `WHERE time_text <> 0` would keep no row.
import { type Expr, literal, nullOf } from "../expr.ts";
import { comparable } from "../functions/coerce.ts";
import { coalesce, isNull, when } from "../functions/logic.ts";
import { isFloating, isInteger, isNumeric } from "../types.ts";
import type { Scope } from "./scope.ts";

/** `read` is `given` as it is compared with `others`. Where it could not be read, this has a value that none of them has. */
export function unequalIfUnread(given: Expr, read: Expr, others: readonly Expr[], scope: Scope): Expr {
  if (given.type.kind !== "varchar" || !scope.semantics.unreadTextIsUnequal) return read;
  const amongIntegers = read.type.kind === "decimal" && others.every(({ type }) => isInteger(type));
  if (!amongIntegers && !isFloating(read.type)) return read;
  return coalesce(read, when(isNull(given), nullOf(read.type), literal(amongIntegers ? "0.5" : Number.NaN, read.type)));
}

/** The arguments of a call, converted if it tests text for equality with constant numbers. */
export function withUnreadText(name: string, args: readonly Expr[], scope: Scope): readonly Expr[] {
  if (name !== "=" && name !== "<>" && name !== "IN") return args;
  const place = name !== "IN" && args[0]?.kind === "literal" ? 1 : 0;
  const given = args[place];
  if (given?.type.kind !== "varchar") return args;
  const others = args.toSpliced(place, 1);
  if (!others.every(({ kind, type }) => kind === "literal" && isNumeric(type))) return args;
  return comparable(args, scope.zone, scope.semantics).map((read, index) =>
    index === place ? unequalIfUnread(given, read, others, scope) : read,
  );
}
