name: ${prefix}average_order
node_type: metric
description: Revenue for each completed order
query: SELECT ${prefix}revenue / ${prefix}completed_orders
