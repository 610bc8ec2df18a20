// Choosing between values, and asking about the connection.

import { type Call, callWith, type Expr, nullOf, text } from "../../expr.ts";
import { VARCHAR } from "../../types.ts";
import { unify } from "../coerce.ts";
import { type FunctionEntry, placeholders, primitive, typeOfFirst } from "../entry.ts";
import { bindCase } from "../operators.ts";
import { ordersAlike } from "../spark.ts";

function extreme(names: "GREATEST" | "LEAST"): FunctionEntry {
  const form = ({ args }: Call): string =>
    `CASE WHEN ${placeholders(0, args.length, " IS NOT NULL AND ")} IS NOT NULL THEN ${args.length > 1 ? `${names}($*)` : "$0"} END`;
  const fn = primitive(names.toLowerCase(), typeOfFirst, form, {
    spark: (made) => (ordersAlike(made) ? form(made) : undefined),
  });
  return {
    names,
    params: ["first: value", "...more: value"],
    doc: `The ${fn.name} value. NULL if any is.`,
    bind: ({ zone, rules }, ...values) => callWith(fn, unify(values, zone, rules)),
  };
}

function variable(names: string, name: string, doc: string): FunctionEntry {
  return { names, params: [], doc, bind: ({ session }) => session.variable(name) ?? nullOf(VARCHAR) };
}

export const mysqlChoices: readonly FunctionEntry[] = [
  {
    names: "IF",
    params: ["condition: boolean", "then: any", "otherwise: any"],
    doc: "`then` if the condition is true, else `otherwise`.",
    bind: (context, ...args: Expr[]) => bindCase(args, context),
  },
  extreme("GREATEST"),
  extreme("LEAST"),
  {
    names: "DATABASE, SCHEMA",
    params: [],
    doc: "The current database.",
    bind: ({ session }) => (session.database ? text(session.database) : nullOf(VARCHAR)),
  },
  variable("VERSION", "version", "The version of MySQL that the server announces."),
  variable("CONNECTION_ID", "connection_id", "This connection's number, as KILL takes it."),
  variable("USER, CURRENT_USER, SESSION_USER", "current_user", "Who is connected."),
];
