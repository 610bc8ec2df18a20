name: ${prefix}region
node_type: dimension
query: SELECT region_id, name FROM ${prefix}regions
primary_key: [region_id]
