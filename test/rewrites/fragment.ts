// SQL as a tree, so that it can be written in two dialects, and made smaller when it fails.
export type Fragment =
  | string
  | { readonly parts: readonly Fragment[]; readonly simpler?: readonly Fragment[] }
  /** Without `sqlite`, SQLite has no such thing. */
  | { readonly own: Fragment; readonly sqlite?: Fragment };

export function sql(texts: TemplateStringsArray, ...values: (Fragment | number)[]): Fragment {
  const parts = values.flatMap((value, place) => [typeof value === "number" ? `${value}` : value, texts[place + 1]]);
  return { parts: [texts[0], ...parts] };
}

/** A fragment, and what may take its place in a smaller query. */
export const shrinksTo = (fragment: Fragment, ...simpler: Fragment[]): Fragment => ({ parts: [fragment], simpler });
export const optional = (fragment: Fragment) => shrinksTo(fragment, "");

export function list([first, ...rest]: readonly Fragment[]): Fragment {
  if (rest.length === 0) return first;
  return shrinksTo(sql`${first}, ${list(rest)}`, first, list(rest));
}

export function ownText(fragment: Fragment): string {
  if (typeof fragment === "string") return fragment;
  return "own" in fragment ? ownText(fragment.own) : fragment.parts.map(ownText).join("");
}

export function sqliteText(fragment: Fragment | undefined): string | undefined {
  if (typeof fragment !== "object") return fragment;
  if ("own" in fragment) return sqliteText(fragment.sqlite);
  const parts = fragment.parts.map(sqliteText);
  return parts.includes(undefined) ? undefined : parts.join("");
}

/** Each fragment that is one step simpler. Some are not valid SQL, and those do not fail in the same way. */
function* simplifications(fragment: Fragment): Generator<Fragment> {
  if (typeof fragment === "string" || "own" in fragment) return;
  yield* fragment.simpler ?? [];
  for (const [place, part] of fragment.parts.entries()) {
    for (const simpler of simplifications(part)) yield { ...fragment, parts: fragment.parts.with(place, simpler) };
  }
}

export async function shrink(failing: Fragment, stillFails: (smaller: Fragment) => Promise<boolean>) {
  const tried = new Set<string>();
  let smallest = failing;
  // Each round goes on from the step that last helped, and the search ends with a whole round that finds nothing.
  for (let from = 0; ; ) {
    const steps = [...simplifications(smallest)];
    const before = smallest;
    for (let turn = 0; turn < steps.length && smallest === before; turn++) {
      const place = (from + turn) % steps.length;
      const text = ownText(steps[place]);
      if (text.length >= ownText(smallest).length || tried.has(text)) continue;
      tried.add(text);
      if (await stillFails(steps[place])) [smallest, from] = [steps[place], place];
    }
    if (smallest === before) return smallest;
  }
}
