name: ${prefix}orders_by_region_daily
node_type: source
schema: druid
table: orders_by_region_daily
dimension_links:
  - type: join
    dimension_node: ${prefix}customer
    join_on: ${prefix}orders_by_region_daily.customer_id = ${prefix}customer.customer_id
  - type: join
    dimension_node: ${prefix}region
    join_on: ${prefix}orders_by_region_daily.region_id = ${prefix}region.region_id
  - type: reference
    node_column: __time
    dimension: ${prefix}calendar.date
