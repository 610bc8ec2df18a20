// A spec's input, checked and ready to match paths.
import { invalidInput, MortiseError, present } from "../../base/errors.ts";
import { Glob } from "../../repos/glob/glob.ts";
import { type Combination, type CronSpec, combinations, type InputSpec } from "../spec.ts";

export interface Source {
  readonly repo: string;
  readonly branch: string;
}

export interface Leaf extends Source {
  readonly kind: "leaf";
  /** Where it stands in the spec, as in `input.join.0.pfs`. */
  readonly field: string;
  readonly name: string;
  readonly glob: Glob;
  readonly joinOn?: string;
  readonly groupBy?: string;
  readonly isOuter?: boolean;
  readonly isEmptied?: boolean;
  readonly cron?: CronSpec;
}

export type Input = Leaf | { readonly kind: Combination; readonly field: string; readonly children: readonly Input[] };

export function specFault(field: string, fault: string): MortiseError {
  return invalidInput(`The pipeline spec is not valid. ${field}: ${fault}`);
}

export function inputOf(spec: InputSpec, pipeline: string, at = "input"): Input {
  const { pfs, cron } = spec;
  if (cron) {
    const repo = cron.repo ?? `${pipeline}_${cron.name}`;
    return { kind: "leaf", field: `${at}.cron`, name: cron.name, repo, branch: "master", glob: new Glob("/*"), cron };
  }
  if (pfs) {
    const { repo, branch, name = repo, join_on: joinOn, group_by: groupBy } = pfs;
    const [field, glob] = [`${at}.pfs`, globAt(`${at}.pfs.glob`, pfs.glob)];
    const options = { isOuter: pfs.outer_join, isEmptied: pfs.empty_files };
    return { kind: "leaf", field, name, repo, branch, glob, joinOn, groupBy, ...options };
  }
  const kind = present(combinations.find((combination) => spec[combination]));
  const field = `${at}.${kind}`;
  const children = present(spec[kind]).map((child, place) => inputOf(child, pipeline, `${field}.${place}`));
  for (const leaf of children.flatMap(leavesOf)) {
    if (kind === "join") checkTemplate(leaf, "join_on", leaf.joinOn);
    if (kind === "group") checkTemplate(leaf, "group_by", leaf.groupBy);
  }
  return { kind, field, children };
}

export function leavesOf(input: Input): Leaf[] {
  return input.kind === "leaf" ? [input] : input.children.flatMap(leavesOf);
}

/** Each name is a folder of /pfs, so two inputs that can meet in one datum need two names. */
export function checkNames(input: Input): void {
  if (input.kind === "leaf") {
    if (input.name === "out") throw specFault(`${input.field}.name`, "an input may not be called 'out'");
    return;
  }
  input.children.forEach(checkNames);
  if (input.kind === "union") return;
  const taken = new Set<string>();
  for (const leaves of input.children.map(leavesOf)) {
    const twin = leaves.find(({ name }) => taken.has(name));
    if (twin) throw specFault(`${twin.field}.name`, `two inputs of a ${input.kind} are called '${twin.name}'`);
    for (const { name } of leaves) taken.add(name);
  }
}

const signs = { join: " ⋈ ", cross: " ⨯ ", union: " ∪ ", group: ", " };

/** As `pachctl list pipeline` writes it. */
export function describeInput(input: Input): string {
  if (input.kind === "leaf")
    return input.cron ? `${input.name}:${input.cron.spec}` : `${input.repo}:${input.glob.text}`;
  return `(${input.kind === "group" ? "Group: " : ""}${input.children.map(describeInput).join(signs[input.kind])})`;
}

const reference = /\$(?:\$|(\d+)|\{(\d+)\})/g;

export function fillKey(template: string | undefined, captures: readonly string[]): string | undefined {
  return template?.replace(reference, (_, bare, braced) => {
    const group = bare ?? braced;
    return group === undefined ? "$" : (captures[Number(group)] ?? "");
  });
}

function checkTemplate({ field, glob, cron }: Leaf, name: string, template: string | undefined): void {
  if (cron) throw specFault(field, `a cron input has no ${name}; cross it with the others`);
  if (!template) throw specFault(`${field}.${name}`, 'is needed, to say which files belong together, as in "$1"');
  for (const [written, bare, braced] of template.matchAll(reference)) {
    if (Number(bare ?? braced) > glob.groups) {
      const groups = `${glob.groups} ${glob.groups === 1 ? "group" : "groups"}`;
      throw specFault(`${field}.${name}`, `names ${written}, but the glob '${glob.text}' has ${groups} in parentheses`);
    }
  }
  if (template.replace(reference, "").includes("$"))
    throw specFault(`${field}.${name}`, "a '$' must be followed by a group's number, or doubled");
}

function globAt(field: string, text: string): Glob {
  try {
    return new Glob(text);
  } catch (error) {
    throw error instanceof MortiseError ? specFault(field, error.message) : error;
  }
}
