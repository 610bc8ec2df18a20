// The parts of Druid's API that Mortise lacks. Each is refused by name, with what to use instead.
import type { FastifyInstance } from "fastify";
import { unsupported } from "../../base/errors.ts";

export const NO_NATIVE_QUERIES = "Native JSON queries are not supported; send SQL to /druid/v2/sql";

const refusals: readonly (readonly [paths: readonly string[], message: string])[] = [
  [["/druid/v2"], NO_NATIVE_QUERIES],
  [
    ["/druid/v2/sql/avatica", "/druid/v2/sql/avatica-protobuf"],
    "Avatica JDBC is not supported; connect a MySQL driver to the MySQL port",
  ],
  [
    ["/druid/indexer/v1/task", "/druid/indexer/v1/sampler"],
    "Native ingestion specs are not supported; send INSERT or REPLACE to /druid/v2/sql/task",
  ],
  [["/druid/indexer/v1/supervisor", "/druid/indexer/v1/supervisor/*"], "Supervisors for streams are not supported"],
  [
    ["/druid/coordinator/v1/rules", "/druid/coordinator/v1/rules/*"],
    "Retention rules are not supported; REPLACE with OVERWRITE WHERE removes a range of time",
  ],
];

export function unservedRoutes(app: FastifyInstance): void {
  for (const [paths, message] of refusals) {
    for (const path of paths) {
      app.all(path, () => {
        throw unsupported(message);
      });
    }
  }
}
