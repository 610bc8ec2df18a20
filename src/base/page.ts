/** A stretch of a list. */
export interface PageRange {
  readonly offset: number;
  readonly limit: number;
}

export interface Page<Item> {
  /** Of the whole list. */
  readonly total: number;
  readonly items: readonly Item[];
}

export function pageOf<Item, Described>(
  all: readonly Item[],
  { offset, limit }: PageRange,
  describe: (item: Item) => Described,
): Page<Described> {
  return { total: all.length, items: all.slice(offset, offset + limit).map((item) => describe(item)) };
}
