// The demo's metrics: the project in examples/orders, and one pre-aggregation.
import type { Client } from "../../client/client.ts";
import { GRAPH_URL, type MetricGraph } from "../../client/metrics.ts";
import { pushOrdersExample } from "../metrics/example.ts";
import { counted } from "../terminal.ts";
import { step } from "./load.ts";

const BY_TIER = { name: "by_tier", metrics: ["orders.completed_orders"], dimensions: ["orders.customer.tier"] };

export function loadMetrics(client: Client, signal: AbortSignal): Promise<void> {
  return step("Pushing examples/orders", async () => {
    await pushOrdersExample(client);
    await client.json("POST", "/preaggs/build", { json: BY_TIER, signal });
    return counted((await client.json<MetricGraph>("GET", GRAPH_URL, { signal })).nodes.length, "node");
  });
}
