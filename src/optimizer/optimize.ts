import type { Plan } from "../plan/plan.ts";

export function optimize(plan: Plan, _fired: (rule: string) => void): Plan {
  return plan;
}
