-- stores
SELECT 'ST-' || lpad(i::VARCHAR, 4, '0') AS store_id, 'region ' || i % 12 AS region,
  ['mall', 'outlet', 'high street', 'online'][1 + pick(i, 1, 4)] AS kind, 200 + pick(i, 2, 3000) AS floor_area
FROM range(800) t(i);

-- products
SELECT 'SKU' || key(i, 'product', 9) AS sku, 'category ' || pick(i, 3, 40) AS category,
  'brand ' || skewed(i, 4, 900) AS brand, (100 + pick(i, 5, 20000)) / 100 AS list_price
FROM range(40000) t(i);

-- customers
SELECT key(i, 'customer', 16) AS customer_id, 'Customer number ' || i AS full_name,
  'user' || i || '@' || ['Example.com', 'example.org', 'MAIL.example', 'post.example'][1 + pick(i, 6, 4)] AS email,
  'country ' || skewed(i, 7, 30) AS country, ['consumer', 'business', 'public'][1 + skewed(i, 8, 3)] AS segment,
  1940 + pick(i, 9, 65) AS birth_year
FROM range(300000) t(i);

-- sales: four lines an order, so order_id is clustered; customer_id and sku are random, and sku is skewed
SELECT TIMESTAMP '2025-01-01' + to_seconds(i // 4 * 15) AS __time, 'ORD-' || key(i // 4, 'order', 12) AS order_id,
  CASE WHEN pick(i // 4, 10, 50) > 0 THEN key(pick(i // 4, 11, 280000), 'customer', 16) END AS customer_id,
  'SKU' || key(skewed(i, 12, 38000), 'product', 9) AS sku,
  'ST-' || lpad(pick(i // 4, 13, 800)::VARCHAR, 4, '0') AS store_id,
  ['card', 'cash', 'voucher', 'invoice'][1 + skewed(i // 4, 14, 4)] AS payment,
  1 + pick(i, 15, 6) AS quantity, (50 + pick(i, 16, 30000)) / 100 AS amount
FROM range(8000000) t(i);

-- refunds
SELECT TIMESTAMP '2025-01-08' + to_seconds(i // 4 * 15) AS __time, 'ORD-' || key(i // 4, 'order', 12) AS order_id,
  'SKU' || key(skewed(i, 12, 38000), 'product', 9) AS sku, 'reason ' || pick(i, 17, 7) AS reason,
  (50 + pick(i, 18, 9000)) / 100 AS refunded
FROM range(8000000) t(i) WHERE pick(i, 19, 25) = 0;
