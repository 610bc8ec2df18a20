-- accounts
SELECT 'acct_' || key(i, 'account', 10) AS account_id, ['free', 'team', 'business', 'enterprise'][1 + skewed(i, 1, 4)] AS tier,
  'industry ' || pick(i, 2, 25) AS industry, 1 + skewed(i, 3, 2000) AS seats,
  strftime(DATE '2015-01-01' + pick(i, 4, 3600)::INTEGER, '%Y-%m-%d') AS signed_up
FROM range(60000) t(i);

-- hosts
SELECT 'web-' || i || '.dc' || i % 9 || '.internal' AS host, 'dc' || i % 9 AS site, 'v' || pick(i, 5, 14) AS build
FROM range(3000) t(i);

-- features: several for each account, so a join to requests is many to many
SELECT DISTINCT 'acct_' || key(pick(i, 6, 60000), 'account', 10) AS account_id, 'feature ' || skewed(i, 7, 30) AS feature
FROM range(300000) t(i);

-- incidents
SELECT 'INC-' || i AS incident_id, 'web-' || h || '.dc' || h % 9 || '.internal' AS host,
  began, began + to_minutes(30 + pick(i, 10, 600)) AS ended, 1 + pick(i, 11, 3) AS severity
FROM (SELECT i, pick(i, 8, 3000) AS h, TIMESTAMP '2025-06-01' + to_minutes(pick(i, 9, 40000)) AS began FROM range(2000) t(i));

-- requests: a visit's forty requests lie close together, so visit_id and account_id are clustered; host and path are random
SELECT TIMESTAMP '2025-06-01' + to_milliseconds(i * 300) AS __time, key(v, 'visit', 20) AS visit_id,
  'acct_' || key(skewed(v, 12, 55000), 'account', 10) AS account_id, 'web-' || h || '.dc' || h % 9 || '.internal' AS host,
  '/api/' || ['orders', 'users', 'files', 'search', 'admin'][1 + p % 5] || '/' || key(p, 'path', 8) AS path,
  [200, 304, 404, 500][1 + skewed(i, 15, 4) * (pick(i, 16, 5) = 0)::INTEGER]::BIGINT AS status,
  5 + skewed(i, 17, 3000) AS latency_ms, 100 + pick(i, 18, 50000) AS sent_bytes
FROM (SELECT i, (i + pick(i, 19, 4000)) // 40 AS v, pick(i, 13, 3000) AS h, skewed(i, 14, 20000) AS p FROM range(8000000) t(i));

-- archived: the month before, with the same columns in use
SELECT TIMESTAMP '2025-05-01' + to_milliseconds(i * 1200) AS __time,
  'acct_' || key(skewed(i // 40, 20, 58000), 'account', 10) AS account_id, 100 + pick(i, 21, 50000) AS sent_bytes
FROM range(2000000) t(i);
