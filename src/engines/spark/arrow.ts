// Rows cross in both directions as one column of text, so that none becomes a JavaScript value.
import { tableFromArrays, tableFromIPC, tableToIPC, utf8 } from "@uwdata/flechette";
import { present } from "../../base/errors.ts";

/** The bytes of the first column's values, end to end. */
export function textBytes(arrow: Uint8Array): Buffer {
  // The reader needs an aligned buffer.
  const batches = tableFromIPC(new Uint8Array(arrow)).getChildAt(0)?.data ?? [];
  return Buffer.concat(
    batches
      .filter(({ length }) => length > 0)
      .map(({ values, offsets, length }) =>
        (values as Uint8Array).subarray(Number(offsets[0]), Number(offsets[length])),
      ),
  );
}

export function textColumn(name: string, values: string[]): Uint8Array {
  return present(tableToIPC(tableFromArrays({ [name]: values }, { types: { [name]: utf8() } }), { format: "stream" }));
}
