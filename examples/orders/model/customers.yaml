name: ${prefix}customers
node_type: source
schema: druid
table: order_customers
