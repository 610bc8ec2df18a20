-- totals by city
SELECT b.city, COUNT(*), SUM(p.amount) FROM purchases p JOIN [hint] buyers b ON p.$key = b.$key GROUP BY b.city;

-- a sum that reads both sides: every pair must be made
SELECT SUM(GREATEST(p.purchase_id, b.credit)) FROM purchases p JOIN [hint] buyers b ON p.$key = b.$key;

-- the same, left join
SELECT COUNT(*), SUM(GREATEST(p.purchase_id, COALESCE(b.credit, 0)))
FROM purchases p LEFT JOIN [hint] buyers b ON p.$key = b.$key;

-- semi join
SELECT COUNT(*), SUM(p.amount) FROM purchases p LEFT SEMI JOIN [hint] coupons c ON p.$key = c.$key;

-- anti join
SELECT COUNT(*), SUM(p.amount) FROM purchases p LEFT ANTI JOIN [hint] buyers b ON p.$key = b.$key;

-- top rows
SELECT p.purchase_id, b.city FROM purchases p JOIN [hint] buyers b ON p.$key = b.$key
ORDER BY p.amount + b.credit DESC, p.purchase_id LIMIT 100;

-- skewed on both sides
SELECT c.campaign, COUNT(*), SUM(p.amount) FROM purchases p JOIN [hint] coupons c ON p.$key = c.$key GROUP BY c.campaign;
