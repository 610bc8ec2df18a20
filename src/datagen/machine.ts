// The state machine: entities arrive, move from state to state, and leave a record in each.
import FlatQueue from "flatqueue";
import { sumOf } from "../base/collections.ts";
import { invalidInput, present } from "../base/errors.ts";
import { suggestion } from "../base/suggest.ts";
import type { MachineConfig } from "./config.ts";
import { FieldCompiler, type Render, type Variables } from "./fields.ts";
import { type Random, sampler } from "./random.ts";
import { runningClock, type Timeline } from "./timeline.ts";

interface CompiledState {
  readonly assignments: readonly ((variables: Variables) => void)[];
  readonly emit: Render;
  readonly delay: () => number;
  /** The first whose `below` exceeds a random number is taken. `to` is undefined for `stop`. */
  readonly transitions: { readonly below: number; readonly to: CompiledState | undefined }[];
}

interface Entity {
  /** The state that it enters next; undefined when it leaves instead. */
  state: CompiledState | undefined;
  readonly variables: Variables;
}

/** An arrival that finds no room tries again this often. */
const RETRY_MILLIS = 5000;

function byName<Item extends { name: string }, T>(
  kind: string,
  items: readonly Item[],
  make: (item: Item) => T,
): (name: string, user: string) => T {
  const made = new Map<string, T>();
  for (const item of items) {
    if (made.has(item.name)) throw invalidInput(`The config has two ${kind}s named '${item.name}'`);
    made.set(item.name, make(item));
  }
  return (name, user) => {
    const found = made.get(name);
    if (found) return found;
    throw invalidInput(`The state '${user}' names the unknown ${kind} '${name}'${suggestion(name, made.keys())}`);
  };
}

/** Gives the first state, from which the others are reached. */
function compileStates({ emitters, states }: MachineConfig, random: Random): CompiledState {
  const variableNames = new Set(states.flatMap(({ variables = [] }) => variables.map(({ name }) => name)));
  const fields = new FieldCompiler(random, [...variableNames]);
  const emitterNamed = byName("emitter", emitters, ({ dimensions }) => fields.members(dimensions));
  const stateNamed = byName(
    "state",
    states,
    ({ name, emitter, variables = [], delay }): CompiledState => ({
      assignments: variables.map((field) => fields.assignment(field)),
      emit: emitterNamed(emitter, name),
      delay: sampler(delay, random),
      transitions: [],
    }),
  );
  const compiled = states.map(({ name, transitions }) => {
    const state = stateNamed(name, name);
    const total = sumOf(transitions, ({ probability }) => probability);
    let sum = 0;
    for (const { next, probability } of transitions) {
      sum += probability;
      const to = next.toLowerCase() === "stop" ? undefined : stateNamed(next, name);
      state.transitions.push({ below: sum / total, to });
    }
    return state;
  });
  return present(compiled[0]);
}

export function machineTimeline(config: MachineConfig, random: Random, start: number, concurrency: number): Timeline {
  const first = compileStates(config, random);
  const interarrival = sampler(config.interarrival, random);
  const clock = runningClock('{"time":"', '"');
  const queue = new FlatQueue<Entity | "arrival">();
  const nextTime = (): number => queue.peekValue() as number;
  const after = (time: number, seconds: number): number => time + Math.max(0, seconds) * 1000;
  let active = 0;
  let fullSince: number | undefined;

  function visit(entity: Entity, state: CompiledState, time: number): string {
    for (const assign of state.assignments) assign(entity.variables);
    const chance = random();
    entity.state = state.transitions.find(({ below }) => chance < below)?.to;
    queue.push(entity, after(time, state.delay()));
    return `${clock(time)}${state.emit(entity.variables)}}\n`;
  }

  function arrive(time: number): string {
    if (active === concurrency) {
      fullSince = time;
      return "";
    }
    active++;
    queue.push("arrival", after(time, interarrival()));
    return visit({ state: first, variables: [] }, first, time);
  }

  /** Retries can only fail until someone leaves, so the first one that succeeds is the only one played. */
  function leave(time: number): string {
    active--;
    if (fullSince !== undefined) queue.push("arrival", time + RETRY_MILLIS - ((time - fullSince) % RETRY_MILLIS));
    fullSince = undefined;
    return "";
  }

  queue.push("arrival", start);
  return {
    nextTime,
    activeEntities: () => active,
    step() {
      const time = nextTime();
      const event = present(queue.pop());
      if (event === "arrival") return arrive(time);
      return event.state ? visit(event, event.state, time) : leave(time);
    },
  };
}
