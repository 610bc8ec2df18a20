-- buyers
SELECT i AS buyer_id, 'b_' || key(i, 'buyer', 12) AS buyer_key, 'city ' || pick(i, 1, 50) AS city, pick(i, 2, 1000) AS credit
FROM range(200000) t(i);

-- purchases: four in five are of one buyer, and a few are of buyers who are not listed
SELECT i AS purchase_id, b AS buyer_id, 'b_' || key(b, 'buyer', 12) AS buyer_key, pick(i, 5, 1000) AS amount
FROM (SELECT i, CASE WHEN pick(i, 3, 5) > 0 THEN 1001 ELSE pick(i, 4, 210000) END AS b FROM range(8000000) t(i));

-- coupons: the same buyer holds twenty, and the others hold one or none
SELECT b AS buyer_id, 'b_' || key(b, 'buyer', 12) AS buyer_key, 'campaign ' || pick(i, 6, 12) AS campaign
FROM (SELECT i, CASE WHEN i < 20 THEN 1001 ELSE 2000 + i END AS b FROM range(50000) t(i));
