name: ${prefix}orders_enriched_daily
node_type: source
schema: druid
table: orders_enriched_daily
dimension_links:
  - type: join
    dimension_node: ${prefix}customer
    join_on: ${prefix}orders_enriched_daily.customer_id = ${prefix}customer.customer_id
  - type: join
    dimension_node: ${prefix}product
    join_on: ${prefix}orders_enriched_daily.product_id = ${prefix}product.product_id
  - type: reference
    node_column: __time
    dimension: ${prefix}calendar.date
