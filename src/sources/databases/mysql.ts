// MySQL has no COPY to a client, so it is asked for each line of the dump as one value.
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { type Connection, createConnection, type FieldPacket, Types } from "mysql2";
import {
  BIGINT,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  JSON_TYPE,
  LARGEINT,
  MAX_DECIMAL_PRECISION,
  TIMESTAMP,
  VARCHAR,
} from "../../plan/types.ts";
import { CONNECT_TIMEOUT_MS } from "../connect.ts";
import type { DatabaseAddress } from "./address.ts";
import { type Connect, type Described, quotedName } from "./copy.ts";
import type { DumpedColumn } from "./dump.ts";

const BINARY_CHARSET = 63;
const UNSIGNED_FLAG = 32;
const BATCH_BYTES = 2 ** 18;

/** In hexadecimal, since what a backslash means depends on the server's sql_mode. */
const bytes = (text: string): string => `x'${Buffer.from(text).toString("hex")}'`;
const escapes = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r" };

export const connect: Connect = async (address, { ip, encrypts, socket }) => {
  const { host, port, user, password, database, tls, allowPublicKeyRetrieval } = address;
  const verifies = tls === "verify";
  const connection = createConnection({
    ...{ host, port, user, password, database, allowPublicKeyRetrieval },
    stream: socket.connect(port, ip),
    ssl: encrypts ? { rejectUnauthorized: verifies, verifyIdentity: verifies } : undefined,
    charset: "utf8mb4_general_ci",
    flags: ["-LOCAL_FILES"],
    connectTimeout: CONNECT_TIMEOUT_MS,
  });
  // The client reports a lost connection in one of several places, and a socket that this side destroys in none.
  const lost = new Promise<never>((_, reject) => {
    connection.on("error", reject);
    socket.on("close", () => setImmediate(reject, new Error("the connection was closed")));
  });
  const unlessLost = <T>(work: Promise<T>): Promise<T> => Promise.race([work, lost]);
  const run = (sql: string): Promise<[unknown, FieldPacket[]]> => unlessLost(connection.promise().query(sql));
  try {
    // A server may be set to cut every SELECT short.
    await run("SET time_zone = '+00:00', sql_select_limit = 18446744073709551615");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "HANDSHAKE_NO_SSL_SUPPORT") return undefined;
    if (code !== "PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED") throw error;
    throw new Error("its login needs TLS, or allowPublicKeyRetrieval=true in the URL");
  }
  await run("START TRANSACTION READ ONLY");
  return {
    async describe(query, staysText): Promise<Described> {
      const [, fields] = await run(`SELECT * FROM ${query} q LIMIT 0`);
      const columns = fields.map((field) => {
        const { type, item } = formOf(field, `q.${quotedName(address, field.name)}`, address);
        return { name: field.name, type: staysText(field.name) ? VARCHAR : type, item };
      });
      return { columns, write: (file) => unlessLost(write(connection, selectLines(columns, query), file)) };
    },
    end: () => unlessLost(connection.promise().end()),
  };
};

function selectLines(columns: readonly { readonly item: string }[], query: string): string {
  const fields = columns.map(({ item }) => item);
  return `SELECT CONCAT(${bytes("0\t")}, ${fields.join(`, ${bytes("\t")}, `)}, ${bytes("\n")}) FROM ${query} q`;
}

function formOf(
  { columnType, columnLength = 0, decimals, flags, characterSet, extendedFormat }: FieldPacket,
  value: string,
  { zeroDatesAreNull }: DatabaseAddress,
): { readonly type: DumpedColumn["type"]; readonly item: string } {
  // Past max_allowed_packet a function gives NULL, which must fail the line and not pass for the value.
  const form = (type: DumpedColumn["type"], dumped = value, isNull = `${value} IS NULL`) => ({
    type,
    item: `IF(${isNull}, ${bytes("\\N")}, ${dumped})`,
  });
  const isUnsigned = (Number(flags) & UNSIGNED_FLAG) !== 0;
  const time = (type: DumpedColumn["type"]) =>
    zeroDatesAreNull ? form(type, value, `${value} IS NULL OR ${value} + 0 = 0`) : form(type);
  switch (columnType) {
    case Types.TINY:
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.YEAR:
      return form(BIGINT);
    case Types.LONGLONG:
      return form(isUnsigned ? LARGEINT : BIGINT);
    case Types.BIT:
      return form(columnLength < 64 ? BIGINT : LARGEINT, `CAST(${value} AS UNSIGNED)`);
    // A FLOAT prints only six digits, and a DOUBLE(m, d) only d decimals.
    case Types.FLOAT:
      return form(FLOAT, `${value} * 1e0`);
    case Types.DOUBLE:
      return form(DOUBLE, `${value} * 1e0`);
    case Types.NEWDECIMAL: {
      const precision = columnLength - Number(decimals > 0) - Number(!isUnsigned);
      return form(precision > MAX_DECIMAL_PRECISION || decimals > precision ? "numeric" : decimal(precision, decimals));
    }
    case Types.DATE:
      return time(DATE);
    case Types.DATETIME:
    case Types.TIMESTAMP:
      return time(TIMESTAMP);
    case Types.TIME:
    case Types.NULL:
      return form(VARCHAR);
  }
  const isJson = columnType === Types.JSON || extendedFormat === "json";
  if (characterSet === BINARY_CHARSET && !isJson)
    return form(VARCHAR, `REPLACE(TO_BASE64(${value}), ${bytes("\n")}, '')`);
  const escaped = Object.entries(escapes).reduce(
    (text, [plain, written]) => `REPLACE(${text}, ${bytes(plain)}, ${bytes(written)})`,
    `CAST(CONVERT(${value} USING utf8mb4) AS BINARY)`,
  );
  return form(isJson ? JSON_TYPE : VARCHAR, escaped);
}

function write(connection: Connection, sql: string, file: Writable): Promise<number> {
  return new Promise((resolve, reject) => {
    let batch: Buffer[] = [];
    let [rows, size] = [0, 0];
    file.on("drain", () => connection.resume());
    finished(file).then(() => resolve(rows), reject);
    const fail = (error: Error): void => void file.destroy(error);
    connection
      .query({ sql, rowsAsArray: true, typeCast: false })
      .on("result", (row: unknown) => {
        const [line] = row as [Buffer | null];
        rows += 1;
        if (!line) return fail(new Error(`row ${rows} is longer than the database's max_allowed_packet`));
        batch.push(line);
        size += line.length;
        if (size < BATCH_BYTES) return;
        if (!file.write(Buffer.concat(batch, size))) connection.pause();
        [batch, size] = [[], 0];
      })
      .on("error", fail)
      .on("end", () => file.end(Buffer.concat(batch, size)));
  });
}
