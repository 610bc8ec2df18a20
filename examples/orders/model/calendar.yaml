name: ${prefix}calendar
node_type: dimension
description: The day of an order. Each table holds it in a column of its own, so nothing is joined.
query: SELECT DISTINCT __time AS date FROM ${prefix}orders_daily
primary_key: [date]
