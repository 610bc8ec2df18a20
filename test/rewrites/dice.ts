import { seededRandom } from "../../src/datagen/random.ts";

export function seededDice(seed: number) {
  const random = seededRandom(seed);
  const between = (least: number, most: number) => least + Math.floor(random() * (most - least + 1));
  return {
    between,
    chance: (share: number) => random() < share,
    pick: <T>(items: readonly T[]) => items[between(0, items.length - 1)],
    several: <T>(least: number, most: number, make: (place: number) => T) =>
      Array.from({ length: between(least, most) }, (_, place) => make(place)),
    /** Makes one of the options, each as often as its weight says. */
    weighted<T>(...options: [weight: number | boolean, make: () => T][]) {
      let left = random() * options.reduce((sum, [weight]) => sum + Number(weight), 0);
      for (const [weight, make] of options) {
        left -= Number(weight);
        if (left < 0) return make();
      }
      throw new Error("No option has any weight");
    },
  };
}

export type Dice = ReturnType<typeof seededDice>;
