import { distance } from "fastest-levenshtein";

/** The sentence that follows an unknown name: the nearest known one, or nothing when no name is known. */
export function suggestion(name: string, known: Iterable<string>): string {
  const wanted = name.slice(0, 200).toLowerCase();
  let nearest: { name: string; edits: number } | undefined;
  for (const candidate of known) {
    const edits = distance(wanted, candidate.toLowerCase());
    if (!nearest || edits < nearest.edits) nearest = { name: candidate, edits };
  }
  if (!nearest) return "";
  const isClose = nearest.edits <= Math.max(2, wanted.length / 2);
  return isClose ? `. Did you mean '${nearest.name}'?` : `. The nearest known name is '${nearest.name}'`;
}
