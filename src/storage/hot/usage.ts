const HALF_LIFE_MS = 60 * 60 * 1000;

/** How much each table has been used lately: a count in which old uses fade. */
export class Usage {
  private readonly scores = new Map<number, { readonly value: number; readonly at: number }>();

  record(tableId: number): void {
    this.scores.set(tableId, { value: this.of(tableId) + 1, at: Date.now() });
  }

  of(tableId: number): number {
    const score = this.scores.get(tableId);
    return score ? score.value * 0.5 ** ((Date.now() - score.at) / HALF_LIFE_MS) : 0;
  }

  forget(tableId: number): void {
    this.scores.delete(tableId);
  }
}
