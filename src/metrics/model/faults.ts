// What is wrong with a model. Every fault is gathered, so that all are reported at once.
import { MortiseError } from "../../base/errors.ts";

export interface Fault {
  /** Of the node or pre-aggregation. */
  readonly name: string;
  readonly field: string;
  readonly message: string;
}

/** Stops work on a node that stands on a faulty one, whose own fault is the one to report. */
export class FaultBelow extends Error {}

export class Faults {
  readonly errors: Fault[] = [];
  readonly warnings: Fault[] = [];

  add(name: string, field: string, message: string): void {
    this.errors.push({ name, field, message });
  }

  warn(name: string, field: string, message: string): void {
    this.warnings.push({ name, field, message });
  }

  /** What `work` gives, or undefined once its error is noted. */
  within<T>(name: string, field: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (error instanceof MortiseError) this.add(name, field, error.message);
      else if (!(error instanceof FaultBelow)) throw error;
      return undefined;
    }
  }
}
