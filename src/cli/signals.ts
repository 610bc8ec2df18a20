/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const stopper = new AbortController();
  const stop = (): void => {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    stopper.abort();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return stopper.signal;
}
