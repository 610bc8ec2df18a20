// Everything that the demo sends as SQL.

const text = (value: string): string => `'${value.replaceAll("'", "''")}'`;

function jsonFile(path: string, columns: readonly string[]): string {
  const source = text(JSON.stringify({ type: "local", files: [path] }));
  return `TABLE(EXTERN(${source}, '{"type":"json"}')) EXTEND (${columns.map((name) => `"${name}" VARCHAR`).join(", ")})`;
}

const CLICK_COLUMNS = [
  "user_id",
  "event_type",
  "client_ip",
  "client_device",
  "client_lang",
  "client_country",
  "referrer",
  "keyword",
  "product",
];
const USER_DETAILS = [
  "first_name",
  "last_name",
  "dob",
  "address_lat",
  "address_long",
  "marital_status",
  "income",
  "signup_ts",
];
const AGE = "TIMESTAMPDIFF(YEAR, TIME_PARSE(u.dob), CURRENT_TIMESTAMP)";
const AGE_GROUP = `ROUND(${AGE}, -1)`;
const LAST_DAY = "c.__time > CURRENT_TIMESTAMP - INTERVAL '1' DAY";

/** `path` is a file of the generator's users, inside the server's import directory. */
export function loadUsers(path: string): string {
  const columns = ["user_id", ...USER_DETAILS];
  return `REPLACE INTO users OVERWRITE ALL
SELECT TIMESTAMP '1970-01-01 00:00:00' AS __time, ${columns.join(", ")}
FROM ${jsonFile(path, columns)}
PARTITIONED BY ALL`;
}

export function loadClicks(path: string): string {
  return `REPLACE INTO clicks OVERWRITE ALL
SELECT TIME_PARSE("time") AS __time, ${CLICK_COLUMNS.join(", ")}
FROM ${jsonFile(path, ["time", ...CLICK_COLUMNS])}
PARTITIONED BY DAY`;
}

/** Each click with its user's details beside it. */
export const loadPreJoined = `REPLACE INTO clicks_enhanced OVERWRITE ALL
SELECT c.*, ${USER_DETAILS.map((name) => `u.${name}`).join(", ")}, ${AGE} AS age, ${AGE_GROUP} AS age_group
FROM clicks c LEFT JOIN users u ON u.user_id = c.user_id
PARTITIONED BY ALL`;

export const LOOKUP_NAME = "user_age_group";
/** The lookup's keys and values. */
export const lookupEntries = `SELECT u.user_id, ${AGE_GROUP} AS age_group FROM users u`;

export interface Question {
  readonly title: string;
  /** Ways to ask it, by name. All give the same rows. */
  readonly strategies: Readonly<Record<string, string>>;
}

/** Each way to put a user's age group beside a click `c`. */
const ageGroupJoins = {
  "table join": { ageGroup: AGE_GROUP, from: "clicks c JOIN users u ON u.user_id = c.user_id" },
  "small table first": { ageGroup: AGE_GROUP, from: "users u JOIN clicks c ON c.user_id = u.user_id" },
  "lookup join": { ageGroup: "CAST(l.v AS BIGINT)", from: `clicks c JOIN lookup.${LOOKUP_NAME} l ON l.k = c.user_id` },
  "pre-joined table": {
    ageGroup: "c.age_group",
    from: "(SELECT * FROM clicks_enhanced WHERE age_group IS NOT NULL) c",
  },
};

function eachWay(query: (join: { ageGroup: string; from: string }) => string): Question["strategies"] {
  return Object.fromEntries(Object.entries(ageGroupJoins).map(([name, join]) => [name, query(join)]));
}

export const questions: readonly Question[] = [
  {
    title: "Simple join: which age groups made the most visits in the last day?",
    strategies: eachWay(
      ({ ageGroup, from }) => `SELECT ${ageGroup} AS age_group, COUNT(DISTINCT c.client_ip) AS visits
FROM ${from}
WHERE ${LAST_DAY}
GROUP BY 1 ORDER BY visits DESC, age_group LIMIT 3`,
    ),
  },
  {
    title: "Subquery join: who made the largest share of their age group's clicks in the last day?",
    strategies: eachWay(
      ({ ageGroup, from }) => `SELECT c.user_id, peers.age_group, COUNT(*) AS clicks,
  ROUND(100.0 * COUNT(*) / peers.clicks, 1) AS percent
FROM ${from}
JOIN (SELECT ${ageGroup} AS age_group, COUNT(*) AS clicks FROM ${from} WHERE ${LAST_DAY} GROUP BY 1) peers
  ON peers.age_group = ${ageGroup}
WHERE ${LAST_DAY}
GROUP BY c.user_id, peers.age_group, peers.clicks ORDER BY percent DESC, c.user_id LIMIT 3`,
    ),
  },
  {
    title: "Self-join: how many clicks of the same visit came before a purchase?",
    strategies: {
      "clicks to clicks": `SELECT device, COUNT(*) AS purchases, ROUND(AVG(earlier), 1) AS clicks_before
FROM (
  SELECT c.client_device AS device, COUNT(*) AS earlier
  FROM clicks c
  JOIN clicks e ON e.user_id = c.user_id AND e.client_ip = c.client_ip AND e.__time < c.__time
  WHERE c.event_type = 'purchase'
  GROUP BY c.client_device, c.user_id, c.client_ip, c.__time
)
GROUP BY device ORDER BY purchases DESC, device`,
    },
  },
];

/** Short, and safe between double quotes in any shell. */
export const queryToTry =
  "SELECT u.marital_status, COUNT(*) AS clicks FROM clicks c JOIN users u ON u.user_id = c.user_id GROUP BY 1";
