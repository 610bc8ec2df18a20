namespace: orders
