/** Lets holders of the same key go one after another, in the order in which they asked. */
export class Turns {
  private readonly last = new Map<string, Promise<void>>();

  /** Resolves, when it is the caller's turn, to the function that ends that turn. */
  async take(key: string): Promise<() => void> {
    const earlier = this.last.get(key);
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.last.set(key, ended);
    await earlier;
    return () => {
      if (this.last.get(key) === ended) this.last.delete(key);
      end();
    };
  }

  async during<T>(key: string, work: () => Promise<T>): Promise<T> {
    const end = await this.take(key);
    try {
      return await work();
    } finally {
      end();
    }
  }
}
