name: ${prefix}orders_daily
node_type: source
schema: druid
table: orders_daily
dimension_links:
  - type: join
    dimension_node: ${prefix}customer
    join_on: ${prefix}orders_daily.customer_id = ${prefix}customer.customer_id
  - type: reference
    node_column: __time
    dimension: ${prefix}calendar.date
