name: ${prefix}product
node_type: dimension
query: SELECT product_id, name, category FROM ${prefix}products
primary_key: [product_id]
