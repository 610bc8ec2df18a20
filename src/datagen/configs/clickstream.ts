// A toy shop's visits, users and sales forecast, with the fields that Druid's notebooks expect.
import type { Distribution, Field, MachineConfig, State } from "../config.ts";
import * as words from "./words.ts";

const constant = (value: number): Distribution => ({ type: "constant", value });
const uniform = (min: number, max: number): Distribution => ({ type: "uniform", min, max });
const exponential = (mean: number): Distribution => ({ type: "exponential", mean });
const normal = (mean: number, stddev: number): Distribution => ({ type: "normal", mean, stddev });
const years = (from: number, to: number): Distribution => uniform(Date.UTC(from, 0) / 1000, Date.UTC(to, 0) / 1000);

function oneOf(name: string, values: (string | null)[], index = uniform(0, values.length - 1)): Field {
  return { type: "enum", name, values, cardinality_distribution: index };
}

function emitterOf(fields: readonly Field[]): MachineConfig["emitters"] {
  return [{ name: "record", dimensions: fields.map(({ name }) => ({ type: "variable", name, variable: name })) }];
}

function state(name: string, variables: Field[], delay: Distribution, chances: Record<string, number>): State {
  const transitions = Object.entries(chances).map(([next, probability]) => ({ next, probability }));
  return { name, emitter: "record", variables, delay, transitions };
}

const DEFAULT_USERS = 4000;

/**
 * Each active visit clicks every 20 s on average, and makes about 90 clicks. User ids run from 0 to `users`: one more
 * than `usersConfig` gives in as many records, so that a few clicks match no one.
 */
export function clicksConfig(users = DEFAULT_USERS): MachineConfig {
  const eventType = (name: string): Field => oneOf("event_type", [name], constant(0));
  const page = (name: string, chances: Record<string, number>, variables: Field[] = []): State =>
    state(name, [eventType(name), ...variables], exponential(20), chances);
  const user: Field = { type: "int", name: "user_id", distribution: uniform(0, users) };
  const visit: Field[] = [
    { type: "ipaddress", name: "client_ip", distribution: uniform(127 * 2 ** 24, 128 * 2 ** 24 - 1) },
    oneOf("client_device", words.devices, exponential(2)),
    oneOf("client_lang", words.languages, normal(3, 2)),
    oneOf("client_country", words.countries, normal(6, 4)),
    oneOf("referrer", words.referrers, normal(5, 3)),
    oneOf("keyword", [null]),
    oneOf("product", [null]),
  ];
  const found = [oneOf("keyword", words.keywords, exponential(10)), oneOf("product", words.products, exponential(20))];
  return {
    emitters: emitterOf([user, eventType("login"), ...visit]),
    interarrival: exponential(0.05),
    states: [
      page("login", { home: 1 }, [user, ...visit]),
      page("home", { search: 0.95, stop: 0.05 }),
      page("search", { view_product: 0.595, search: 0.375, home: 0.02, stop: 0.01 }, found),
      page("view_product", { search: 0.4, product_detail: 0.35, add_to_cart: 0.25 }),
      page("product_detail", { add_to_cart: 0.51, search: 0.49 }),
      page("add_to_cart", { view_cart: 0.825, search: 0.175 }),
      page("view_cart", { search: 0.64, purchase: 0.25, home: 0.065, drop_from_cart: 0.045 }),
      page("drop_from_cart", { view_cart: 1 }),
      page("purchase", { home: 0.775, stop: 0.225 }),
    ],
  };
}

/** One record for each user, with ids that count from 0. The number of records is the number of users. */
export function usersConfig(): MachineConfig {
  const fields: Field[] = [
    { type: "counter", name: "user_id" },
    oneOf("first_name", words.firstNames, exponential(10)),
    oneOf("last_name", words.lastNames, exponential(10)),
    { type: "timestamp", name: "dob", distribution: years(1915, 2015) },
    { type: "float", name: "address_lat", distribution: uniform(-90, 89) },
    { type: "float", name: "address_long", distribution: uniform(-180, 179) },
    oneOf("marital_status", words.maritalStatuses),
    { type: "int", name: "income", distribution: uniform(40_000, 500_000) },
    { type: "timestamp", name: "signup_ts", distribution: years(2011, 2015) },
  ];
  return {
    emitters: emitterOf(fields),
    interarrival: constant(0.001),
    states: [state("signup", fields, constant(0), { stop: 1 })],
  };
}

/**
 * Each entity forecasts one product in one country, every half hour. The 13 countries and 40 products are taken in
 * turn, and as those numbers share no factor, every 520 entities cover every pair: no filter on the two comes up empty.
 */
function forecastConfig(): MachineConfig {
  const inTurn = (name: string, values: string[]): Field =>
    oneOf(name, values, { type: "cycle", min: 0, max: values.length - 1 });
  const quantity: Field = { type: "int", name: "forecast_quantity", distribution: uniform(0, 5) };
  const fields = [inTurn("client_country", words.countries), inTurn("product", words.products), quantity];
  return {
    emitters: emitterOf(fields),
    interarrival: constant(0.001),
    states: [
      state("first", fields, constant(1800), { later: 1 }),
      state("later", [quantity], constant(1800), { later: 1 }),
    ],
  };
}

/** By the name that a request gives as `config_file`. */
export const builtInConfigs: ReadonlyMap<string, MachineConfig> = new Map([
  ["clickstream/clickstream.json", clicksConfig()],
  ["clickstream/users_init.json", usersConfig()],
  ["clickstream/sales_forecast.json", forecastConfig()],
]);
