// Estimates from hashes: of a column's distinct values (the k least), and of a sample of rows.

export const SKETCH_SIZE = 256;
export const SAMPLE_ROWS = 4096;

/** Ascending. With fewer than `SKETCH_SIZE` hashes it stands for every value. */
export type Sketch = readonly number[];

export function decodeBytes(base64: string): ArrayBuffer {
  return Uint8Array.from(Buffer.from(base64, "base64")).buffer;
}

export function mergeSketches(sketches: Iterable<Iterable<number>>): Sketch {
  let merged: number[] = [];
  for (const sketch of sketches) {
    const limit = limitOf(merged);
    const lower = [...sketch].filter((hash) => hash < limit);
    if (lower.length > 0) merged = [...new Set([...merged, ...lower])].sort((a, b) => a - b).slice(0, SKETCH_SIZE);
  }
  return merged;
}

/** The sketch has every hash up to this one. */
function limitOf(sketch: Sketch): number {
  return sketch[SKETCH_SIZE - 1] ?? 2 ** 32;
}

export function distinctValues(sketch: Sketch): number {
  return sketch.length < SKETCH_SIZE ? sketch.length : ((SKETCH_SIZE - 1) * 2 ** 32) / (limitOf(sketch) + 1);
}

/** The share of the smaller set's values that the larger one has too; 0 if the sketches say too little. */
export function containment(a: Sketch, b: Sketch): number {
  const limit = Math.min(limitOf(a), limitOf(b));
  const [left, right] = [a, b].map((sketch) => new Set(sketch.filter((hash) => hash <= limit))) as [
    Set<number>,
    Set<number>,
  ];
  const common = [...left].filter((hash) => right.has(hash)).length;
  return common < 2 ? 0 : common / Math.min(left.size, right.size);
}

/** How many different rows a table has, judged by how often the rows of a sample repeat (Chao's estimator). */
export function distinctRows(sampledColumns: readonly (readonly number[])[]): number {
  const counts = new Map<number, number>();
  const size = sampledColumns[0]?.length ?? 0;
  for (let row = 0; row < size; row += 1) {
    let hash = 0;
    for (const column of sampledColumns) hash = (Math.imul(hash, 0x9e3779b1) + (column[row] as number)) | 0;
    counts.set(hash, (counts.get(hash) ?? 0) + 1);
  }
  let [once, twice] = [0, 0];
  for (const count of counts.values()) {
    if (count === 1) once += 1;
    else if (count === 2) twice += 1;
  }
  if (counts.size === size) return Number.POSITIVE_INFINITY;
  return counts.size + (once * (once - 1)) / (2 * (twice + 1));
}
