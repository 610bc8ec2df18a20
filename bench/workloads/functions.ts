// Calls of each function family, beside DuckDB's nearest built-in.

/** Nearly every value is different, so no engine can compute a function once for many rows. */
export const rowsOf = (count: number): string => `
  SELECT i AS id, i % 1000 AS g, n, n / 1000 + 0.0001 AS x, t,
    'Item ' || n || ' of shelf ' || i % 97 AS s, ' ' || n || ' ' AS padded, n::VARCHAR AS digits,
    strftime(t, '%Y-%m-%dT%H:%M:%S.%gZ') AS iso, strftime(t, '%d/%m/%Y %H:%M:%S') AS written,
    concat_ws('.', 10, n % 251, n % 241, n % 239) AS ip, ['a' || n % 50, 'b' || n % 997, 'c'] AS tags,
    '{"user":{"id":' || n || ',"name":"u' || i || '"}}' AS doc,
    json_object('id', n, 'user', {'name': 'u' || i}, 'list', [n % 7, n % 11]) AS nested
  FROM (SELECT i, (hash(i) % 1000000000)::BIGINT AS n, epoch_ms(1600000000000 + i * 9973) AS t FROM range(${count}) r(i))`;

/** Mortise also stores the tags as multi-value text, which DuckDB lacks. */
export const ownColumns = "*, ARRAY_TO_MV(tags) AS labels";

const PARIS = "timezone('Europe/Paris', make_timestamptz(epoch_us(t)))";

/** Ours, then DuckDB's where it is written otherwise. */
type Calls = readonly (readonly [ours: string, theirs?: string])[];

export const scalars: Readonly<Record<string, Calls>> = {
  Numbers: [
    ["n * 3 + n / 7", "n * 3 + n // 7"],
    ["LN(x) + SQRT(x)"],
    ["FLOOR(x)"],
    ["ROUND(x, 2)"],
    ["TRUNCATE(x, 2)", "trunc(x, 2)"],
    ["SAFE_DIVIDE(x, g)", "x / nullif(g, 0)"],
    ["BITWISE_SHIFT_LEFT(n, 3)", "n << 3"],
  ],
  Casts: [
    ["CAST(digits AS BIGINT)", "TRY_CAST(digits AS BIGINT)"],
    ["CAST(digits AS DOUBLE)", "TRY_CAST(digits AS DOUBLE)"],
    ["CAST(x AS VARCHAR)"],
    ["PARSE_LONG(digits)", "TRY_CAST(digits AS BIGINT)"],
    ["PARSE_LONG(digits, 16)", "TRY_CAST('0x' || digits AS BIGINT)"],
  ],
  Text: [
    ["LENGTH(s)"],
    ["UPPER(s)"],
    ["REVERSE(s)"],
    ["SUBSTRING(s, 6, 5)"],
    ["LEFT(s, 9)"],
    ["TRIM(padded)"],
    ["LPAD(digits, 12, '0')"],
    ["REPLACE(s, 'shelf', 'row')"],
    ["STRPOS(s, 'of')"],
    ["ICONTAINS_STRING(s, 'SHELF 1')", "s ILIKE '%SHELF 1%'"],
    ["STRING_FORMAT('%s: %05d', s, g)", "printf('%s: %05d', s, g)"],
  ],
  "Regular expressions": [
    ["REGEXP_LIKE(s, '7 of .* 1')", "regexp_matches(s, '7 of .* 1')"],
    ["REGEXP_EXTRACT(s, '([0-9]+) of', 1)"],
    ["REGEXP_REPLACE(s, '^Item', '#')", "regexp_replace(s, '^Item', '#', 'g')"],
  ],
  Time: [
    ["TIME_FLOOR(t, 'PT5M')", "time_bucket(INTERVAL 5 MINUTE, t)"],
    ["FLOOR(t TO MONTH)", "date_trunc('month', t)"],
    ["TIME_CEIL(t, 'PT1H')", "date_trunc('hour', t + INTERVAL '3599999 ms')"],
    ["TIME_SHIFT(t, 'P1M', 2)", "t + INTERVAL 2 MONTH"],
    ["TIME_EXTRACT(t, 'DOW')", "isodow(t)"],
    ["TIMESTAMPDIFF(MONTH, t, TIMESTAMP '2030-01-31')", "date_sub('month', t, TIMESTAMP '2030-01-31')"],
    ["TIME_FORMAT(t, 'dd MMM yyyy HH:mm')", "strftime(t, '%d %b %Y %H:%M')"],
    ["TIME_PARSE(iso)", "TRY_CAST(iso AS TIMESTAMP)"],
    ["TIME_PARSE(written, 'dd/MM/yyyy HH:mm:ss')", "try_strptime(written, '%d/%m/%Y %H:%M:%S')"],
  ],
  "Time zones": [
    ["TIME_EXTRACT(t, 'HOUR', 'Europe/Paris')", `hour(${PARIS})`],
    [
      "TIME_FLOOR(t, 'P1D', NULL, 'Europe/Paris')",
      "make_timestamp(epoch_us(time_bucket(INTERVAL 1 DAY, make_timestamptz(epoch_us(t)), 'Europe/Paris')))",
    ],
  ],
  "IP addresses": [
    ["IPV4_PARSE(ip)", "list_reduce(string_split(ip, '.')::BIGINT[], lambda a, b: a * 256 + b)"],
    ["IPV4_STRINGIFY(n)", "concat_ws('.', n >> 24, n >> 16 & 255, n >> 8 & 255, n & 255)"],
  ],
  Arrays: [
    ["ARRAY_ORDINAL(tags, 2)", "tags[2]"],
    ["ARRAY_CONTAINS(tags, 'a7')", "list_contains(tags, 'a7')"],
    ["ARRAY_OVERLAP(tags, ARRAY['a7', 'b7'])", "list_has_any(tags, ['a7', 'b7'])"],
    ["ARRAY_ORDINAL_OF(tags, 'b7')", "list_position(tags, 'b7')"],
    ["ARRAY_TO_STRING(tags, ',')"],
    ["ARRAY_ORDINAL(STRING_TO_ARRAY(s, ' '), 2)", "string_split(s, ' ')[2]"],
  ],
  "Multi-value text": [
    ["labels = 'a7'", "list_contains(tags, 'a7')"],
    ["MV_ORDINAL(UPPER(labels), 2)", "list_transform(tags, lambda tag: upper(tag))[2]"],
    ["MV_ORDINAL(MV_FILTER_PREFIX(labels, 'b'), 1)", "list_filter(tags, lambda tag: prefix(tag, 'b'))[1]"],
  ],
  JSON: [
    ["JSON_VALUE(nested, '$.user.name')", "nested ->> '$.user.name'"],
    ["JSON_VALUE(nested, '$.id' RETURNING BIGINT)", "TRY_CAST(nested ->> '$.id' AS BIGINT)"],
    ["JSON_VALUE(PARSE_JSON(doc), '$.user.name')", "doc ->> '$.user.name'"],
    ["TO_JSON_STRING(JSON_QUERY(nested, '$.user'))", "(nested -> '$.user')::VARCHAR"],
    ["ARRAY_LENGTH(JSON_QUERY_ARRAY(nested, '$.list'))", "len(nested -> '$.list[*]')"],
    ["ARRAY_LENGTH(JSON_KEYS(nested, '$.user'))", "len(json_keys(nested, '$.user'))"],
    ["TO_JSON_STRING(JSON_OBJECT('n': n, 's': s))", "json_object('n', n, 's', s)::VARCHAR"],
    ["TO_JSON_STRING(TRY_PARSE_JSON(doc))", "TRY(json(doc))::VARCHAR"],
    ["LENGTH(TO_JSON_STRING(JSON_MERGE(nested, '{\"x\":1}')))", "length(json_merge_patch(nested, '{\"x\":1}'))"],
  ],
};

export const aggregates: Calls = [
  ["AVG(x)"],
  ["STDDEV(x)"],
  ["LATEST_BY(s, t)", "arg_max(s, t)"],
  ["BIT_XOR(n)"],
  ["COUNT(DISTINCT n % 1000)"],
  ["APPROX_QUANTILE_DS(x, 0.9)", "quantile_disc(x, 0.9)"],
  ["LENGTH(STRING_AGG(digits, ','))"],
  ["ARRAY_LENGTH(ARRAY_AGG(n))"],
];

export const windows: Calls = [
  ["RANK() OVER (PARTITION BY g ORDER BY n)"],
  ["SUM(n) OVER (PARTITION BY g ORDER BY id ROWS 9 PRECEDING)"],
];
