// Compiles a config's fields into functions that give JSON text.
import { invalidInput, type MortiseError } from "../base/errors.ts";
import { suggestion } from "../base/suggest.ts";
import type { Field, Pooled } from "./config.ts";
import { limits } from "./limits.ts";
import { picker, type Random, sampler } from "./random.ts";
import { formatTime } from "./timeline.ts";

/** One entity's variables as JSON text, each in its slot. */
export type Variables = (string | undefined)[];
export type Render = (variables: Variables) => string;

const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));

function fault(field: { name: string }, what: string): MortiseError {
  return invalidInput(`The field '${field.name}' ${what}`);
}

function checkLength(field: Field, length: number): void {
  if (length > limits.valueCharacters) {
    throw fault(field, `is longer than the limit of ${limits.valueCharacters} characters`);
  }
}

function finite(field: Field, value: number): number {
  if (!Number.isFinite(value)) throw fault(field, "drew a number too large for JSON");
  return value;
}

export class FieldCompiler {
  private poolCharacters = 0;

  constructor(
    private readonly random: Random,
    private readonly variableNames: readonly string[],
  ) {}

  /** `,"name":value` for each field that is not missing this time. */
  members(fields: readonly Field[]): Render {
    const members = fields.map((field): Render => {
      const key = [",", JSON.stringify(field.name), ":"].join("");
      const value = this.value(field);
      return this.sometimes(field.percent_missing, "", (variables) => key + value(variables));
    });
    return (variables) => {
      let text = "";
      for (const member of members) text += member(variables);
      return text;
    };
  }

  /** Sets a variable. The format makes numbers text here, and applies neither pools nor nulls. */
  assignment(field: Field): (variables: Variables) => void {
    const slot = this.variableNames.indexOf(field.name);
    const draw = this.draw(field);
    const isNumber = field.type === "int" || field.type === "float";
    return (variables) => {
      variables[slot] = isNumber ? ['"', draw(variables), '"'].join("") : draw(variables);
    };
  }

  private sometimes(percent: number | undefined, instead: string, render: Render): Render {
    return percent ? (variables) => (this.random() * 100 < percent ? instead : render(variables)) : render;
  }

  private value(field: Field): Render {
    const draw = this.draw(field);
    return this.sometimes(field.percent_nulls, "null", "cardinality" in field ? this.pool(field, draw) : draw);
  }

  private pool(field: Pooled, draw: Render): Render {
    const { cardinality, cardinality_distribution } = field;
    if (!cardinality) return draw;
    if (!cardinality_distribution) throw fault(field, "has a cardinality but no cardinality_distribution");
    const values = new Set<string>();
    for (let repeats = 0; values.size < cardinality; ) {
      const value = draw([]);
      repeats = values.has(value) ? repeats + 1 : 0;
      values.add(value);
      if (repeats > 10_000 + 20 * values.size) {
        throw fault(field, `has a cardinality of ${cardinality}, but gives only ${values.size} different values`);
      }
      this.poolCharacters += value.length;
      if (this.poolCharacters > limits.poolCharacters) {
        throw fault(field, `takes the config's pools past the limit of ${limits.poolCharacters} characters`);
      }
    }
    return picker([...values], cardinality_distribution, this.random);
  }

  private draw(field: Field): Render {
    const { random } = this;
    switch (field.type) {
      case "variable": {
        const slot = this.variableNames.indexOf(field.variable);
        const reads = `reads the variable '${field.variable}'`;
        if (slot < 0)
          throw fault(field, `${reads}, which no state sets${suggestion(field.variable, this.variableNames)}`);
        return (variables) => {
          const value = variables[slot];
          if (value === undefined) throw fault(field, `${reads} before a state has set it`);
          return value;
        };
      }
      case "counter": {
        const { start = 0, increment = 1 } = field;
        let drawn = 0;
        return () => `"${start + increment * drawn++}"`;
      }
      case "enum": {
        // The format spells these three as Python does.
        const spelling = new Map<unknown, string>([
          [null, "None"],
          [true, "True"],
          [false, "False"],
        ]);
        const values = field.values.map((value) => JSON.stringify(spelling.get(value) ?? `${value}`));
        return picker(values, field.cardinality_distribution, random);
      }
      case "int": {
        const sample = sampler(field.distribution, random);
        return () => `${Math.trunc(finite(field, sample()))}`;
      }
      case "float": {
        const sample = sampler(field.distribution, random);
        const { precision } = field;
        return () =>
          precision === undefined ? `${finite(field, sample())}` : finite(field, sample()).toFixed(precision);
      }
      case "ipaddress": {
        const sample = sampler(field.distribution, random);
        return () => {
          const bits = sample();
          return `"${[bits >>> 24, (bits >>> 16) & 255, (bits >>> 8) & 255, bits & 255].join(".")}"`;
        };
      }
      case "timestamp": {
        const sample = sampler(field.distribution, random);
        return () => `"${formatTime(Math.round(sample() * 1000))}"`;
      }
      case "string": {
        const sample = sampler(field.length_distribution, random);
        const characters = [...(field.chars ?? PRINTABLE)];
        return () => {
          const length = Math.trunc(sample());
          checkLength(field, length);
          let text = "";
          for (let index = 0; index < length; index++) text += characters[Math.floor(random() * characters.length)];
          return JSON.stringify(text);
        };
      }
      case "object": {
        const members = this.members(field.dimensions);
        return (variables) => {
          const text = members(variables);
          checkLength(field, text.length);
          return `{${text.slice(1)}}`;
        };
      }
      case "list": {
        const sample = sampler(field.length_distribution, random);
        const elements = field.elements.map((element) => this.value(element));
        const pick = picker(elements, field.selection_distribution, random);
        return (variables) => {
          let text = "";
          for (let left = Math.trunc(sample()); left > 0; left--) {
            text += `,${pick()(variables)}`;
            checkLength(field, text.length);
          }
          return `[${text.slice(1)}]`;
        };
      }
    }
  }
}
