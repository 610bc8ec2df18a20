name: ${prefix}products
node_type: source
schema: druid
table: order_products
