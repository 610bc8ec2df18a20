// Where in the console the user is: `#view/segment/segment?name=value`.
import { useMemo, useSyncExternalStore } from "react";

export interface Address {
  readonly view: string;
  readonly segments: readonly string[];
  readonly query: URLSearchParams;
}

type Parameters = Readonly<Record<string, string | number | readonly string[] | undefined>>;

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function withParameters(path: string, query: URLSearchParams, changes: Parameters): string {
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const each of [value ?? []].flat()) if (each) query.append(name, String(each));
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

function split(hash: string): [path: string, query: URLSearchParams] {
  const [path = "", ...rest] = hash.split("?");
  return [path, new URLSearchParams(rest.join("?"))];
}

/** Parameters that are empty or 0 are left out. */
export function linkTo(segments: readonly string[], parameters: Parameters = {}): string {
  return withParameters(`#${segments.map(encodeURIComponent).join("/")}`, new URLSearchParams(), parameters);
}

/** This address, with some parameters changed. */
export function linkHere(changes: Parameters): string {
  return withParameters(...split(location.hash || "#"), changes);
}

/** Changes parameters of this address, without adding to the browser's history. */
export function amend(changes: Parameters): void {
  history.replaceState(null, "", linkHere(changes));
  // At once, or a field that is bound to the address would lose its caret.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

function subscribe(changed: () => void): () => void {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useAddress(): Address {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const [path, query] = split(hash.slice(1));
    const [view = "", ...segments] = path.split("/").map(decoded);
    return { view, segments, query };
  }, [hash]);
}

/** The parameter if it is one of `choices`, or else the first of them. */
export function choiceIn<Choice extends string>(
  query: URLSearchParams,
  name: string,
  choices: readonly Choice[],
): Choice {
  return choices.find((choice) => choice === query.get(name)) ?? (choices[0] as Choice);
}

export function countIn(query: URLSearchParams, name: string): number {
  return Math.max(0, Math.floor(Number(query.get(name))) || 0);
}
