import { connect } from "node:net";
import { type ConnectionOptions, createConnection } from "mysql2/promise";
import { onTestFinished } from "vitest";

type Listening = { mysqlPort?: number };

/** A mysql2 connection that gives rows as arrays, and loses no digit. */
export async function mysqlClient({ mysqlPort: port }: Listening, options: ConnectionOptions = {}) {
  const exact = { rowsAsArray: true, dateStrings: true, supportBigNumbers: true };
  const client = await createConnection({ host: "127.0.0.1", port, user: "root", ...exact, ...options });
  client.on("error", () => {});
  onTestFinished(() => client.destroy());
  return Object.assign(client, { rows: async (sql: string) => (await client.query(sql))[0] as unknown[][] });
}

export function packet(sequence: number, ...parts: (number[] | string | Buffer)[]) {
  const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const header = Buffer.of(0, 0, 0, sequence);
  header.writeUIntLE(payload.length, 0, 3);
  return Buffer.concat([header, payload]);
}

export const LOGIN = packet(1, [0, 0x82, 0, 0], Buffer.alloc(28), "root\0\0");

/** A bare socket, past the greeting, for what no driver will send. */
export async function rawClient({ mysqlPort }: Listening) {
  const socket = connect(Number(mysqlPort), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const closed = new Promise((resolve) => socket.once("close", resolve));
  let wake = (_?: unknown) => {};
  socket.on("readable", () => wake());
  async function take(count: number): Promise<Buffer> {
    for (;;) {
      const bytes = socket.read(count);
      if (bytes) return bytes;
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
  }
  const next = async () => take((await take(4)).readUIntLE(0, 3));
  await next();
  return {
    socket,
    closed,
    next,
    /** Sends a packet, and gives the payloads of as many as `replies`. */
    async ask(bytes: Buffer, replies = 1) {
      socket.write(bytes);
      const payloads = [];
      while (payloads.length < replies) payloads.push(await next());
      return payloads;
    },
  };
}
