name: ${prefix}sales_by_region
node_type: cube
description: Completed orders and revenue, by region and month
metrics:
  - ${prefix}completed_orders
  - ${prefix}revenue
dimensions:
  - ${prefix}region.name
  - ${prefix}calendar.date.month
