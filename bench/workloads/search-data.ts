// One million documents for the search suite: 100,000 in system A and 900,000 in system B.
import { sendTo } from "../../test/support/opensearch.ts";

const DOCUMENTS = 1_000_000;
const BATCH = 20_000;

/** A's keys are all different, and B has half of them.  */
function documentAt(place: number): object {
  const isA = place % 10 === 0;
  const key = isA ? place / 10 : 50_000 + ((place * 7919) % 1_000_003);
  const code = `k-${((key * 2_654_435_761) % 2 ** 32).toString(36)}`;
  return {
    system_name: isA ? "A" : "B",
    pk: key,
    code,
    label: code,
    letter: "abcdefghijklmnopqrstuvwxyz"[key % 26],
    amount: (place * 31) % 1000,
    note: `Record ${place} of the nightly export`,
  };
}

export async function loadSystems(url: string): Promise<void> {
  const send = sendTo(url);
  // The other fields are mapped by the server, so `label` is text with a keyword field below it.
  const properties = { code: { type: "keyword" }, letter: { type: "keyword" }, note: { type: "text" } };
  await send("PUT", "systems", { settings: { number_of_replicas: 0, refresh_interval: -1 }, mappings: { properties } });
  for (let start = 0; start < DOCUMENTS; start += BATCH) {
    const lines = Array.from({ length: BATCH }, (_, place) => [{ index: {} }, documentAt(start + place)]);
    await send("POST", "systems/_bulk?filter_path=errors,items.*.error", lines.flat());
  }
  await send("POST", "systems/_refresh");
  await send("POST", "systems/_flush");
}
