name: ${prefix}completed_orders
node_type: metric
description: Orders that were completed
queries:
  - SELECT SUM(is_completed) FROM ${prefix}orders_daily
  - SELECT SUM(completed_flag) FROM ${prefix}orders_enriched_daily
  - SELECT SUM(CASE WHEN status = 'COMPLETED' THEN 1 ELSE 0 END) FROM ${prefix}orders_by_region_daily
