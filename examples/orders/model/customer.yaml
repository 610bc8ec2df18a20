name: ${prefix}customer
node_type: dimension
query: SELECT customer_id, name, tier FROM ${prefix}customers
primary_key: [customer_id]
