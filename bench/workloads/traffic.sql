-- latency by tier and site
SELECT a.tier, h.site, AVG(r.latency_ms) AS mean_latency, MAX(r.latency_ms) AS worst_latency
FROM requests r JOIN accounts a ON r.account_id = a.account_id JOIN hosts h ON r.host = h.host GROUP BY a.tier, h.site;

-- traffic by feature
SELECT f.feature, COUNT(*) AS request_count, SUM(r.sent_bytes) AS total_bytes
FROM requests r JOIN features f ON r.account_id = f.account_id GROUP BY f.feature;

-- error rate by build
SELECT h.build, SUM(CASE WHEN r.status = 500 THEN 1 ELSE 0 END) * 1.0 / COUNT(*) AS error_rate
FROM hosts h JOIN requests r ON r.host = h.host GROUP BY h.build;

-- visits by cohort and day
SELECT SUBSTRING(a.signed_up, 1, 4) AS cohort, DATE_TRUNC('day', r.__time) AS visit_day, COUNT(DISTINCT r.visit_id) AS visits
FROM requests r JOIN accounts a ON r.account_id = a.account_id GROUP BY 1, 2;

-- requests during incidents
SELECT i.severity, COUNT(*) AS request_count, AVG(r.latency_ms) AS mean_latency
FROM requests r JOIN incidents i ON r.host = i.host AND r.__time >= i.began AND r.__time < i.ended GROUP BY i.severity;

-- both months by industry
SELECT a.industry, SUM(u.sent_bytes) AS total_bytes
FROM (SELECT account_id, sent_bytes FROM requests UNION ALL SELECT account_id, sent_bytes FROM archived) u
JOIN accounts a ON u.account_id = a.account_id GROUP BY a.industry;

-- accounts that reached admin
SELECT a.tier, COUNT(*) AS account_count FROM accounts a
WHERE a.account_id IN (SELECT account_id FROM requests WHERE path LIKE '/api/admin/%') GROUP BY a.tier;

-- slower than their host
SELECT COUNT(*) AS slow_count FROM requests r
JOIN (SELECT host, AVG(latency_ms) AS mean_latency FROM requests GROUP BY host) m ON r.host = m.host
WHERE r.latency_ms > 3 * m.mean_latency;

-- requests before an error
SELECT e.visit_id, COUNT(*) AS earlier
FROM requests e JOIN requests r ON e.visit_id = r.visit_id AND r.__time < e.__time
WHERE e.status = 500 GROUP BY e.visit_id ORDER BY earlier DESC, e.visit_id LIMIT 10;

-- idle joins from a wide view
SELECT r.status, COUNT(*) AS request_count, SUM(r.sent_bytes) AS total_bytes
FROM requests r LEFT JOIN accounts a ON r.account_id = a.account_id LEFT JOIN hosts h ON r.host = h.host GROUP BY r.status;

-- month on month
SELECT a.tier, SUM(n.total_bytes) AS this_month, SUM(o.total_bytes) AS last_month
FROM accounts a
LEFT JOIN (SELECT account_id, SUM(sent_bytes) AS total_bytes FROM requests GROUP BY account_id) n ON n.account_id = a.account_id
LEFT JOIN (SELECT account_id, SUM(sent_bytes) AS total_bytes FROM archived GROUP BY account_id) o ON o.account_id = a.account_id
GROUP BY a.tier;

-- top paths of large accounts
SELECT r.path, COUNT(*) AS request_count FROM requests r JOIN accounts a ON r.account_id = a.account_id
WHERE a.seats > 500 AND a.tier <> 'free' GROUP BY r.path ORDER BY request_count DESC, r.path LIMIT 10;
