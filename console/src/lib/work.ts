import { useEffect, useEffectEvent, useState } from "react";
import type { Fetched } from "./api.ts";

export interface Work<Value> extends Fetched<Value> {
  /** The data or error, if there is one, is that of an earlier key. */
  readonly isStale: boolean;
}

/** Does `work` whenever `key` changes, and aborts it once nobody waits. It is for requests that cost the server. */
export function useWork<Value>(key: unknown, work: (signal: AbortSignal) => Promise<Value>, delayMs = 0): Work<Value> {
  const [outcome, setOutcome] = useState<{ key?: unknown; data?: Value; error?: Error }>({});
  const start = useEffectEvent(work);
  useEffect(() => {
    const stopper = new AbortController();
    const settle = (found: typeof outcome): void => void (stopper.signal.aborted || setOutcome({ key, ...found }));
    const timer = setTimeout(() => {
      start(stopper.signal).then(
        (data) => settle({ data }),
        (error) => settle({ error }),
      );
    }, delayMs);
    return () => {
      clearTimeout(timer);
      stopper.abort();
    };
  }, [key, delayMs]);
  return { data: outcome.data, error: outcome.error, isStale: outcome.key !== key };
}
