// PostgreSQL writes the dump itself, with COPY.
import { isIP } from "node:net";
import { pipeline } from "node:stream/promises";
import { Client, type FieldDef, type QueryConfig } from "pg";
import { to as copyTo } from "pg-copy-streams";
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  JSON_TYPE,
  MAX_DECIMAL_PRECISION,
  TIMESTAMP,
  VARCHAR,
} from "../../plan/types.ts";
import { CONNECT_TIMEOUT_MS } from "../connect.ts";
import type { Connect, Described } from "./copy.ts";
import type { DumpedColumn } from "./dump.ts";

interface Form {
  readonly type: DumpedColumn["type"];
  /** The expression to dump in place of a value. */
  dumped?(value: string): string;
}

const NUMERIC = 1700;

/** By the ids that built-in types have on every server. Any other type is kept as the text that it prints. */
const forms: Readonly<Record<number, Form>> = {
  16: { type: BOOLEAN },
  17: { type: VARCHAR, dumped: (bytes) => `replace(encode(${bytes}, 'base64'), chr(10), '')` },
  20: { type: BIGINT },
  21: { type: BIGINT },
  23: { type: BIGINT },
  26: { type: BIGINT },
  114: { type: JSON_TYPE },
  700: { type: FLOAT },
  701: { type: DOUBLE },
  790: { type: "numeric", dumped: (money) => `${money}::numeric` },
  1082: { type: DATE },
  1114: { type: TIMESTAMP },
  1184: { type: TIMESTAMP },
  3802: { type: JSON_TYPE },
};

/** Whatever the server's and the role's defaults are, values print whole and in one way. */
const BEGIN = `BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO';
  SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL extra_float_digits = 3`;

export const connect: Connect = async ({ host, port, user, password, database, tls, schema }, transport) => {
  const client = new Client({
    host: transport.ip,
    port,
    user,
    // Given nothing, the client would send the server's own PGPASSWORD or .pgpass to the host that the user named.
    password: () => password,
    database: database || user,
    ssl: transport.encrypts && { rejectUnauthorized: tls === "verify", host, ...(!isIP(host) && { servername: host }) },
    stream: () => transport.socket,
    application_name: "mortise",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  });
  // The query that is running fails too.
  client.on("error", () => {});
  try {
    await client.connect();
  } catch (error) {
    const { message } = error as Error;
    if (/does not support SSL/.test(message)) return undefined;
    throw !password && message.startsWith("SASL") ? new Error("it asks for a password") : error;
  }
  await client.query(BEGIN);
  if (schema) await client.query("SELECT set_config('search_path', $1, true)", [schema]);
  return { describe: (query, staysText) => describe(client, query, staysText), end: () => client.end() };
};

async function describe(client: Client, query: string, staysText: (name: string) => boolean): Promise<Described> {
  // The extended protocol takes only one statement.
  const { fields } = await client.query({
    text: `SELECT * FROM ${query} q LIMIT 0`,
    queryMode: "extended",
  } as QueryConfig);
  const { rows: arrays } = await client.query<{ id: number; element: number }>(
    "SELECT typarray AS id, COALESCE(NULLIF(typbasetype, 0), oid) AS element FROM pg_type WHERE typarray = ANY($1)",
    [fields.map((field) => field.dataTypeID)],
  );
  const elements = new Map(arrays.map(({ id, element }) => [id, element]));
  const names = fields.map((_, place) => `c${place}`);
  const columns = fields.map((field, place) =>
    columnOf(field, `q.${names[place]}`, elements.get(field.dataTypeID), staysText(field.name)),
  );
  return {
    columns,
    async write(file) {
      const select = `SELECT 0, ${columns.map(({ item }) => item).join(", ")} FROM ${query} q(${names.join(", ")})`;
      const rows = client.query(copyTo(`COPY (${select}) TO STDOUT`));
      await pipeline(rows, file);
      return rows.rowCount;
    },
  };
}

function columnOf(
  { name, dataTypeID, dataTypeModifier }: FieldDef,
  value: string,
  element: number | undefined,
  staysText: boolean,
): DumpedColumn & { readonly item: string } {
  const id = element ?? dataTypeID;
  const { type, dumped } = forms[id] ?? { type: id === NUMERIC ? numericType(dataTypeModifier) : VARCHAR };
  if (element === undefined) return { name, type: staysText ? VARCHAR : type, item: dumped?.(value) ?? value };
  if (staysText) return { name, type: VARCHAR, item: value };
  const texts = dumped ? `ARRAY(SELECT ${dumped("e")}::text FROM unnest(${value}) e)` : `${value}::text[]`;
  const item = `CASE WHEN array_ndims(${value}) > 1 OR array_lower(${value}, 1) <> 1 THEN '!' || ${value}::text
    WHEN ${value} IS NOT NULL THEN to_json(${texts})::text END`;
  return { name, type: type === JSON_TYPE ? VARCHAR : type, isArray: true, item };
}

/** The modifier is 4 more than the precision and the scale side by side, in 16 bits each; -1 if there are none. */
function numericType(modifier: number): DumpedColumn["type"] {
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0xffff];
  return modifier < 0 || precision > MAX_DECIMAL_PRECISION || scale > precision ? "numeric" : decimal(precision, scale);
}
