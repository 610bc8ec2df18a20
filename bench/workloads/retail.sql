-- revenue by country
SELECT c.country, SUM(s.amount) AS revenue, COUNT(*) AS line_count
FROM sales s JOIN customers c ON s.customer_id = c.customer_id GROUP BY c.country;

-- three dimensions
SELECT st.region, p.category, c.segment, SUM(s.quantity) AS units
FROM sales s JOIN stores st ON s.store_id = st.store_id JOIN products p ON s.sku = p.sku
JOIN customers c ON s.customer_id = c.customer_id GROUP BY st.region, p.category, c.segment;

-- one brand by month
SELECT DATE_TRUNC('month', s.__time) AS sale_month, SUM(s.amount) AS revenue
FROM products p JOIN sales s ON s.sku = p.sku WHERE p.brand = 'brand 17' GROUP BY 1;

-- top customers
SELECT c.customer_id, c.full_name, c.email, SUM(s.amount) AS spent
FROM customers c JOIN sales s ON s.customer_id = c.customer_id
GROUP BY c.customer_id, c.full_name, c.email ORDER BY spent DESC LIMIT 20;

-- buyers by category
SELECT p.category, COUNT(DISTINCT s.customer_id) AS buyers
FROM sales s JOIN products p ON s.sku = p.sku WHERE s.__time >= TIMESTAMP '2025-10-01 00:00:00' GROUP BY p.category;

-- mail domains
SELECT LOWER(SUBSTRING(c.email, POSITION('@' IN c.email) + 1)) AS mail_domain, AVG(s.amount) AS mean_amount
FROM sales s LEFT JOIN customers c ON s.customer_id = c.customer_id GROUP BY 1;

-- customers without sales
SELECT c.country, COUNT(*) AS idle FROM customers c
WHERE NOT EXISTS (SELECT 1 FROM sales s WHERE s.customer_id = c.customer_id) GROUP BY c.country;

-- refunds by region
SELECT st.region, r.reason, SUM(r.refunded) AS refunded_total, COUNT(*) AS refund_count
FROM refunds r JOIN sales s ON r.order_id = s.order_id AND r.sku = s.sku
JOIN stores st ON s.store_id = st.store_id GROUP BY st.region, r.reason;

-- share of category
SELECT b.category, b.brand, b.revenue / t.revenue AS revenue_share
FROM (SELECT p.category AS category, p.brand AS brand, SUM(s.amount) AS revenue
      FROM sales s JOIN products p ON s.sku = p.sku GROUP BY p.category, p.brand) b
JOIN (SELECT p.category AS category, SUM(s.amount) AS revenue
      FROM sales s JOIN products p ON s.sku = p.sku GROUP BY p.category) t ON b.category = t.category
ORDER BY revenue_share DESC LIMIT 25;

-- margin over list price
SELECT p.category, SUM(s.amount - s.quantity * p.list_price) AS margin
FROM sales s JOIN products p ON s.sku = p.sku WHERE s.payment <> 'voucher' GROUP BY p.category;

-- lapsed buyers
SELECT COUNT(*) AS lapsed FROM (
  SELECT customer_id FROM sales WHERE __time < TIMESTAMP '2025-07-01 00:00:00'
  EXCEPT DISTINCT
  SELECT customer_id FROM sales WHERE __time >= TIMESTAMP '2025-07-01 00:00:00') gone;

-- orders per customer
SELECT order_count, COUNT(*) AS customer_count FROM (
  SELECT c.customer_id, COUNT(DISTINCT s.order_id) AS order_count
  FROM customers c LEFT JOIN sales s ON s.customer_id = c.customer_id GROUP BY c.customer_id) counted
GROUP BY order_count;

-- one day in detail
SELECT s.order_id, c.full_name, p.brand, s.amount
FROM sales s JOIN customers c ON s.customer_id = c.customer_id JOIN products p ON s.sku = p.sku
WHERE s.__time >= TIMESTAMP '2025-03-10 00:00:00' AND s.__time < TIMESTAMP '2025-03-11 00:00:00'
ORDER BY s.amount DESC, s.order_id, p.brand LIMIT 50;
