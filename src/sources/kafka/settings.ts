// How to reach a Kafka cluster, from the properties of its Java client.
import type { Broker, ConnectionOptions } from "@platformatic/kafka";
import { z } from "zod";
import { invalidInput, MortiseError, unsupported } from "../../base/errors.ts";
import { CONNECT_TIMEOUT_MS, networkFaults } from "../connect.ts";

export interface KafkaSettings {
  readonly brokers: readonly Broker[];
  readonly connection: ConnectionOptions;
  readonly readsUncommitted: boolean;
}

export const CLIENT_ID = "mortise";
export const topicName = z.string().regex(/^[\w.-]{1,249}$/, "expected the name of a topic");

const PROTOCOLS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] as const;
const REQUEST_TIMEOUT_MS = 15_000;
/** Java's key stores cannot be read here, and going on without one would fail for a reason that is hard to see. */
const KEY_STORES = ["ssl.truststore.location", "ssl.keystore.location"];

/** Properties that only tune the Java client have no effect. */
export function kafkaSettings(properties: Readonly<Record<string, string | undefined>>): KafkaSettings {
  const store = KEY_STORES.find((name) => properties[name]);
  if (store) {
    const instead = "ssl.truststore.certificates, ssl.keystore.certificate.chain and ssl.keystore.key";
    throw unsupported(`The Kafka property ${store} is not supported; give PEM text in ${instead}`);
  }
  const protocol = (properties["security.protocol"] ?? "PLAINTEXT").toUpperCase();
  if (!PROTOCOLS.includes(protocol)) throw invalidInput(`Kafka's security protocol is one of ${PROTOCOLS.join(", ")}`);
  const tls = {
    ca: properties["ssl.truststore.certificates"],
    cert: properties["ssl.keystore.certificate.chain"],
    key: properties["ssl.keystore.key"],
    passphrase: properties["ssl.key.password"],
  };
  return {
    brokers: (properties["bootstrap.servers"] ?? "").split(",").map(brokerOf),
    connection: {
      connectTimeout: CONNECT_TIMEOUT_MS,
      requestTimeout: REQUEST_TIMEOUT_MS,
      ...(protocol.endsWith("SSL") && { tls }),
      ...(protocol.startsWith("SASL") && { sasl: loginOf(properties) }),
    },
    readsUncommitted: properties["isolation.level"] === "read_uncommitted",
  };
}

function brokerOf(written: string): Broker {
  const [, host, port] = /^(?:\w+:\/\/)?\[?([\w.:-]+)\]?:(\d{1,5})$/.exec(written.trim()) ?? [];
  if (!host || Number(port) > 65_535) throw invalidInput("Kafka's brokers are given as host:port, with commas between");
  return { host, port: Number(port) };
}

function loginOf(properties: Readonly<Record<string, string | undefined>>): ConnectionOptions["sasl"] {
  const mechanism = MECHANISMS.find((each) => each === properties["sasl.mechanism"]?.toUpperCase());
  if (!mechanism) throw unsupported(`The Kafka property sasl.mechanism must be one of ${MECHANISMS.join(", ")}`);
  const options = (properties["sasl.jaas.config"] ?? "").matchAll(
    /\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))/g,
  );
  const { username, password } = Object.fromEntries(
    [...options].map(([, name, ...values]) => [name, values.join("").replace(/\\(.)/g, "$1")]),
  );
  if (username === undefined || password === undefined)
    throw invalidInput('The Kafka property sasl.jaas.config must hold username="..." and password="..."');
  return { mechanism, username, password };
}

/** The client wraps a fault in errors that tell only what it was doing. */
export function rootOf(error: unknown): Error & { readonly code?: string; readonly apiId?: string } {
  const { cause, errors } = error as AggregateError;
  const inner = error instanceof MortiseError ? undefined : (errors?.at(-1) ?? cause);
  return inner instanceof Error ? rootOf(inner) : (error as Error);
}

export function topicFault(
  { brokers }: KafkaSettings,
  topic: string,
  verb: "read" | "written",
  error: unknown,
): MortiseError {
  const cluster = brokers.map(({ host, port }) => `${host}:${port}`).join();
  return invalidInput(`The Kafka topic '${topic}' at ${cluster} could not be ${verb}: ${causeOf(error)}`);
}

function causeOf(error: unknown): string {
  const { code = "", apiId, message } = rootOf(error);
  if (apiId === "UNKNOWN_TOPIC_OR_PARTITION" || apiId === "UNKNOWN_TOPIC_ID") return "it does not exist";
  if (apiId === "NOT_LEADER_OR_FOLLOWER") return "a partition is changing its leader";
  if (apiId === "SASL_AUTHENTICATION_FAILED") return "the broker refused the user name or the password";
  if (message === "Connection closed")
    return "the broker closed the connection; it has stopped, or has another security protocol";
  return networkFaults[code] ?? message;
}
