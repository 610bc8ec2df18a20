import { expect, onTestFinished, test, vi } from "vitest";
import { sendTo } from "../../support/opensearch.ts";
import { testServer } from "../../support/server.ts";
import { createIndex } from "./indexes.ts";

export function viewTests(url: () => string) {
  test("a view of an index needs an age, is read only within it, and is renewed", async () => {
    await createIndex(url(), "aging", {}, [{ n: 1 }, { n: 2 }]);
    const { sql } = await testServer({ searchUrl: url() });
    const query = "SELECT SUM(n) AS total FROM search.aging";
    await expect(sql(`CREATE MATERIALIZED VIEW v AS ${query}`)).rejects.toThrow("Declare an age");
    await sql(`CREATE MATERIALIZED VIEW hourly REFRESH MANUAL EVERY (INTERVAL 1 HOUR) AS ${query}`);
    await sql("CREATE MATERIALIZED VIEW above REFRESH MANUAL AS SELECT total FROM hourly");
    await sql(`CREATE MATERIALIZED VIEW brisk REFRESH ASYNC EVERY (INTERVAL 1 SECOND) AS ${query}`);
    await sendTo(url())("POST", "aging/_doc?refresh=true", { n: 4 });
    expect(await sql("SELECT * FROM hourly, above")).toEqual([[3, 3]]);
    const renewals = "SELECT COUNT(*) > 2 FROM sys.tasks WHERE datasource = 'brisk' AND status = 'SUCCESS'";
    await vi.waitFor(async () => expect(await sql(renewals)).toEqual([[true]]), { timeout: 60_000, interval: 200 });
    expect(await sql("SELECT * FROM brisk")).toEqual([[7]]);
    await sql("DROP MATERIALIZED VIEW brisk");

    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect(await sql("SELECT * FROM hourly, above")).toEqual([[7, 7]]);
  });
}
