// Mortise on a real cluster: a master, two workers, the Connect server and MinIO.
import { afterAll, describe } from "vitest";
import { startSpark } from "../../scripts/spark/start.mjs";
import { testMinio } from "../support/minio.ts";
import { answers } from "./spark/answers.ts";
import { faults } from "./spark/faults.ts";
import { joins } from "./spark/joins.ts";
import { writes } from "./spark/writes.ts";

const minio = await testMinio();
// Short jobs end before the optimizing compiler would have paid for itself.
const quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
const settings = { "spark.driver.extraJavaOptions": quick, "spark.executor.extraJavaOptions": quick };
const spark = await startSpark({ token: "spark-test-token", s3: minio, settings });
afterAll(() => spark.stop());

describe("answers", () => answers(spark));
describe("joins", () => joins(spark));
describe("writes", () => writes(spark, minio));
describe("faults", () => faults(spark));
