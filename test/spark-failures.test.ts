// What becomes of a statement that Spark fails. The stand-in for Spark gives no rows, only faults.
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { ON_SPARK, serverOn } from "./services/spark/support.ts";

/** Spark quotes the plan, with the user's text and the paths of files. */
const OPTIMIZER_FAULT =
  "[INTERNAL_ERROR] Couldn't find v1#7 in Filter (f1 = cancelled) InMemoryFileIndex[s3a://b/x] SQLSTATE: XX000";

/** Fails every plan that reads a table. `jobs` are their requests, as text. */
async function failingSpark(details: string, code = status.INTERNAL) {
  const [jobs, interrupts]: string[][] = [[], []];
  const grpc = new Server();
  const same = (bytes: Buffer) => bytes;
  const handle = (name: string, type: string, handler) =>
    grpc.register(`/spark.connect.SparkConnectService/${name}`, handler, same, same, type);
  handle("Config", "unary", (_, reply) => reply(null, Buffer.alloc(0)));
  handle("Interrupt", "unary", ({ request }, reply) => {
    interrupts.push(String(request));
    reply(null, Buffer.from([0x12, 0]));
  });
  handle("ExecutePlan", "serverStream", (call) => {
    if (!call.request.includes("parquet")) return call.end();
    jobs.push(String(call.request));
    call.emit("error", { code, details });
  });
  const port = await new Promise((resolve) =>
    grpc.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) => resolve(port)),
  );
  onTestFinished(() => grpc.forceShutdown());
  const server = await serverOn(`sc://127.0.0.1:${port}`, { minInputSize: "1KB" });
  await server.fill("t", 1000, "i");
  return { server, jobs, interrupts };
}

test("where Spark's optimizer fails, a SELECT is sent once more without rewrites", async () => {
  const { server, jobs } = await failingSpark(OPTIMIZER_FAULT);
  const query =
    "SELECT MAX(b.i) FROM t a LEFT JOIN (SELECT DISTINCT i FROM t) idle ON a.i = idle.i JOIN t b ON a.i = b.i + 1";
  await expect(server.sql(query, ON_SPARK)).rejects.toThrow("Spark failed to run the query (INTERNAL_ERROR)");
  expect(jobs.map((job) => job.includes("LEFT JOIN"))).toEqual([false, true]);
});

test.each([
  OPTIMIZER_FAULT,
  "[UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.NON_CORRELATED_COLUMNS_IN_GROUP_BY] Unsupported",
  "Total size of serialized results is bigger than spark.driver.maxResultSize",
  "java.lang.IllegalStateException: no such case: cancelled",
])("work that went to Spark by itself comes back, and is written once, after %s", async (fault) => {
  const { server, jobs } = await failingSpark(fault);
  const statements = [
    () => server.sql("INSERT INTO u SELECT i FROM t PARTITIONED BY ALL"),
    () => server.mysql("CREATE TABLE v AS SELECT i FROM u"),
    () => server.mysql("INSERT INTO v SELECT i FROM t"),
    () => server.mysql("CREATE MATERIALIZED VIEW w AS SELECT i FROM v"),
    async () => expect(await server.sql("SELECT COUNT(*), SUM(i) FROM w")).toEqual([[2000, 1_001_000]]),
  ];
  for (const statement of statements) {
    const before = jobs.length;
    await statement();
    expect(jobs.length).toBeGreaterThan(before);
  }
  expect(await server.sql("SELECT engine, engine_reason FROM sys.tasks", { engine: "embedded" })).toContainEqual([
    "embedded",
    expect.stringContaining("Spark could not run it"),
  ]);
});

test("a job whose connection is cut is interrupted", async () => {
  const { server, jobs, interrupts } = await failingSpark("upstream reset", status.UNAVAILABLE);
  await expect(server.sql("SELECT SUM(i) FROM t")).rejects.toThrow("the connection was lost");
  const idsIn = (request: string) => request.match(/[\da-f]{8}-[\da-f-]{27}(?!\.parquet)/g);
  expect(interrupts.map(idsIn)).toEqual([idsIn(jobs[0])]);
});

test("a result that is too large for Spark's driver stays here, unless the workers write it", async () => {
  const { server } = await failingSpark(OPTIMIZER_FAULT);
  const triples = "SELECT a.i, b.i AS j, c.i AS k FROM t a, t b, t c";
  expect(await server.explain(triples)).toContain("Engine: embedded, because a result estimated at");
  expect(await server.explain(`${triples} LIMIT 10`)).toContain("Engine: spark");
  expect(await server.explain(`INSERT INTO u ${triples} PARTITIONED BY ALL`)).toContain("Engine: spark");
});
