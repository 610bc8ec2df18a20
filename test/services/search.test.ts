// All of these share one OpenSearch, which takes a while to start.
import { afterAll, beforeAll, describe } from "vitest";
import { startOpenSearch } from "../support/opensearch.ts";
import { behaviourTests } from "./search/behaviour.ts";
import { faultTests } from "./search/faults.ts";
import { loadTraps } from "./search/indexes.ts";
import { strategyTests } from "./search/strategies.ts";
import { viewTests } from "./search/views.ts";

let cluster: Awaited<ReturnType<typeof startOpenSearch>>;
const url = () => cluster.url;

beforeAll(async () => {
  cluster = await startOpenSearch();
  await loadTraps(url());
}, 900_000);
afterAll(() => cluster?.stop());

describe("strategies", () => strategyTests(url));
describe("behaviour", () => behaviourTests(url));
describe("materialized views", () => viewTests(url));
describe("faults", () => faultTests(url));
