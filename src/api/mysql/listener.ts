// The MySQL port.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { checkBindAddress, listenFailure } from "../../base/http.ts";
import { forUser } from "../../base/log.ts";
import type { Services } from "../services.ts";
import { Channel } from "./channel.ts";
import { Conversation } from "./conversation.ts";
import { errorMessage } from "./messages.ts";

export interface MysqlListener {
  readonly port: number;
  close(): Promise<void>;
}

const KEEP_ALIVE_MS = 60_000;

export async function listenForMysql({ queries }: Services, host: string, port: number): Promise<MysqlListener> {
  checkBindAddress(host);
  const open = new Map<Conversation, Promise<unknown>>();
  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, (socket) => {
    const channel = new Channel(socket);
    try {
      const conversation = new Conversation(channel, `${socket.remoteAddress}:${socket.remotePort}`, queries);
      open.set(
        conversation,
        conversation.run().then(() => open.delete(conversation)),
      );
    } catch (error) {
      channel.close(errorMessage(forUser(error)));
    }
  });
  await once(server.listen({ host, port }), "listening").catch((cause) => {
    throw listenFailure(cause, port, "--mysql-port");
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close(): Promise<void> {
      server.close();
      for (const conversation of open.keys()) conversation.hangUp();
      await Promise.all(open.values());
    },
  };
}
