// State that outlives a component.
import { useSyncExternalStore } from "react";

export interface Store<Value> {
  get(): Value;
  set(change: (value: Value) => Value): void;
  use(): Value;
}

export function store<Value>(initial: Value): Store<Value> {
  let value = initial;
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get: () => value,
    set(change): void {
      value = change(value);
      for (const listener of listeners) listener();
    },
    use: () => useSyncExternalStore(subscribe, () => value),
  };
}

/** Outlives the page too. In `localStorage`, it is shared with the console's other windows. */
export function persistent<Value>(
  name: string,
  initial: Value,
  place: "localStorage" | "sessionStorage" = "localStorage",
): Store<Value> {
  const key = `mortise.${name}`;
  const read = (): Value => {
    try {
      return JSON.parse(window[place].getItem(key) ?? "") as Value;
    } catch {
      return initial;
    }
  };
  const held = store(read());
  addEventListener("storage", (event) => event.key === key && held.set(read));
  return {
    ...held,
    set(change): void {
      held.set(change);
      try {
        window[place].setItem(key, JSON.stringify(held.get()));
      } catch {
        // Where storage is full or forbidden, the value lasts as long as the page.
      }
    },
  };
}
