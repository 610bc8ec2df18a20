// Calls to a Spark Connect server, over one gRPC connection.
import { Client, type ClientReadableStream, connectivityState, credentials, Metadata } from "@grpc/grpc-js";
import { limits } from "../../base/limits.ts";
import type { SparkAddress } from "./address.ts";
import { type MethodName, method, type Reply } from "./protocol.ts";

export class Channel {
  private client: Client | undefined;

  /** `authority` is a certificate to trust in place of the system's. */
  constructor(
    private readonly address: SparkAddress,
    private readonly authority: Buffer | undefined,
  ) {}

  ask<Response>(name: MethodName, request: object, waitMs: number = limits.sparkSilenceMs): Promise<Response> {
    const { path, requestSerialize, responseDeserialize } = method<Response>(name);
    const options = { deadline: Date.now() + waitMs };
    return new Promise((resolve, reject) => {
      const settle = (error: Error | null, reply?: Response): void =>
        error ? reject(error) : resolve(reply as Response);
      this.open().makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        this.signed(request),
        this.headers(),
        options,
        settle,
      );
    });
  }

  execute(request: object): ClientReadableStream<Reply> {
    const { path, requestSerialize, responseDeserialize } = method<Reply>("ExecutePlan");
    return this.open().makeServerStreamRequest(
      path,
      requestSerialize,
      responseDeserialize,
      this.signed(request),
      this.headers(),
    );
  }

  close(): void {
    this.client?.close();
    this.client = undefined;
  }

  /** A client that has failed to connect refuses calls for ever longer, so it is replaced, and each call tries afresh. */
  private open(): Client {
    if (this.client?.getChannel().getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE) this.close();
    const { target, usesTls, isLoopback } = this.address;
    this.client ??= new Client(
      `dns:${target}`,
      usesTls ? credentials.createSsl(this.authority) : credentials.createInsecure(),
      {
        "grpc.max_receive_message_length": -1,
        "grpc.use_local_subchannel_pool": 1,
        "grpc.service_config_disable_resolution": 1,
        "grpc.enable_http_proxy": isLoopback ? 0 : 1,
        // Servers hang up on a client that pings more often.
        "grpc.keepalive_time_ms": 5 * 60_000,
      },
    );
    return this.client;
  }

  private signed(request: object): object {
    return { ...request, user: { userId: this.address.user } };
  }

  private headers(): Metadata {
    const headers = new Metadata();
    if (this.address.token) headers.set("authorization", `Bearer ${this.address.token}`);
    return headers;
  }
}
