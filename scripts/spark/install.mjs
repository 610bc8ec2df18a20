// Spark from PyPI, and its S3 connector from Maven Central. Each is installed once, in the system's temporary folder.
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const SPARK = "4.1.4";
/** The version of Hadoop that this Spark is built with. */
const HADOOP = "3.4.2";
const AWS_SDK = "2.59.7";

/** The folder appears only once it is complete. */
async function installed(name, program, argumentsFor) {
  const folder = join(tmpdir(), `mortise-${name}`);
  if (existsSync(folder)) return folder;
  const partial = mkdtempSync(`${folder}-`);
  try {
    await promisify(execFile)(program, argumentsFor(partial));
    if (!existsSync(folder)) renameSync(partial, folder);
    return folder;
  } catch (error) {
    throw error.code === "ENOENT" ? new Error(`Installing ${name} needs ${program} on PATH.`) : error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}

/** Gives SPARK_HOME. */
export async function installSpark() {
  const pip = (target) => ["-m", "pip", "install", "--quiet", "--no-deps", "--target", target, `pyspark==${SPARK}`];
  return join(await installed(`spark-${SPARK}`, "python3", pip), "pyspark");
}

/** Gives a class path. The few modules of the AWS SDK that s3a uses are a twentieth of the bundle that it names. */
export async function installS3a() {
  const dependency = (group, artifact, version, excluded) => `<dependency>
    <groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>
    <exclusions><exclusion><groupId>${excluded}</groupId><artifactId>*</artifactId></exclusion></exclusions>
  </dependency>`;
  const dependencies = [
    dependency("org.apache.hadoop", "hadoop-aws", HADOOP, "*"),
    ...["s3", "s3-transfer-manager", "apache-client", "sts", "kms"].map((module) =>
      dependency("software.amazon.awssdk", module, AWS_SDK, "io.netty"),
    ),
  ];
  const folder = await installed(`s3a-${HADOOP}`, "mvn", (target) => {
    const pom = join(target, "pom.xml");
    writeFileSync(
      pom,
      `<project><modelVersion>4.0.0</modelVersion><groupId>mortise</groupId><artifactId>s3a</artifactId>
      <version>1</version><dependencies>${dependencies.join("")}</dependencies></project>`,
    );
    return [
      "-q",
      "-B",
      "-f",
      pom,
      "dependency:copy-dependencies",
      `-DoutputDirectory=${target}`,
      "-DexcludeGroupIds=org.slf4j",
    ];
  });
  return join(folder, "*");
}
