name: ${prefix}revenue
node_type: metric
description: The amount of completed orders
queries:
  - SELECT SUM(amount * is_completed) FROM ${prefix}orders_daily
  - SELECT SUM(amount * completed_flag) FROM ${prefix}orders_enriched_daily
  - SELECT SUM(IF(status = 'COMPLETED', amount, 0)) FROM ${prefix}orders_by_region_daily
