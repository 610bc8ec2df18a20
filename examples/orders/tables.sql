-- Three tables of the same ten orders. None is derived from another, and each knows something that the others do not.

REPLACE INTO orders_daily OVERWRITE ALL
SELECT TIME_PARSE(ordered) AS __time, customer_id, is_completed, amount FROM (VALUES
  ('2026-01-05', 1, 1, 120),
  ('2026-01-05', 2, 1, 35),
  ('2026-01-06', 3, 0, 60),
  ('2026-01-19', 1, 1, 40),
  ('2026-01-27', 4, 1, 110),
  ('2026-02-02', 2, 1, 75),
  ('2026-02-09', 3, 1, 130),
  ('2026-02-09', 4, 0, 30),
  ('2026-02-16', 1, 1, 90),
  ('2026-02-23', 2, 0, 125)
) AS t(ordered, customer_id, is_completed, amount)
PARTITIONED BY ALL;

REPLACE INTO orders_enriched_daily OVERWRITE ALL
SELECT TIME_PARSE(ordered) AS __time, customer_id, product_id, completed_flag, amount FROM (VALUES
  ('2026-01-05', 1, 1, 1, 120),
  ('2026-01-05', 2, 2, 1, 35),
  ('2026-01-06', 3, 3, 0, 60),
  ('2026-01-19', 1, 2, 1, 40),
  ('2026-01-27', 4, 1, 1, 110),
  ('2026-02-02', 2, 3, 1, 75),
  ('2026-02-09', 3, 1, 1, 130),
  ('2026-02-09', 4, 2, 0, 30),
  ('2026-02-16', 1, 3, 1, 90),
  ('2026-02-23', 2, 1, 0, 125)
) AS t(ordered, customer_id, product_id, completed_flag, amount)
PARTITIONED BY ALL;

REPLACE INTO orders_by_region_daily OVERWRITE ALL
SELECT TIME_PARSE(ordered) AS __time, customer_id, region_id, status, amount FROM (VALUES
  ('2026-01-05', 1, 1, 'COMPLETED', 120),
  ('2026-01-05', 2, 1, 'COMPLETED', 35),
  ('2026-01-06', 3, 2, 'CANCELLED', 60),
  ('2026-01-19', 1, 1, 'COMPLETED', 40),
  ('2026-01-27', 4, 3, 'COMPLETED', 110),
  ('2026-02-02', 2, 2, 'COMPLETED', 75),
  ('2026-02-09', 3, 2, 'COMPLETED', 130),
  ('2026-02-09', 4, 3, 'PENDING', 30),
  ('2026-02-16', 1, 1, 'COMPLETED', 90),
  ('2026-02-23', 2, 3, 'CANCELLED', 125)
) AS t(ordered, customer_id, region_id, status, amount)
PARTITIONED BY ALL;

REPLACE INTO order_customers OVERWRITE ALL
SELECT * FROM (VALUES
  (1, 'Ada', 'gold'),
  (2, 'Bo', 'silver'),
  (3, 'Cy', 'gold'),
  (4, 'Di', 'bronze')
) AS t(customer_id, name, tier)
PARTITIONED BY ALL;

REPLACE INTO order_products OVERWRITE ALL
SELECT * FROM (VALUES
  (1, 'Chisel set', 'tools'),
  (2, 'Hide glue', 'supplies'),
  (3, 'Mallet', 'tools')
) AS t(product_id, name, category)
PARTITIONED BY ALL;

REPLACE INTO order_regions OVERWRITE ALL
SELECT * FROM (VALUES
  (1, 'North'),
  (2, 'South'),
  (3, 'West')
) AS t(region_id, name)
PARTITIONED BY ALL;
