name: ${prefix}regions
node_type: source
schema: druid
table: order_regions
