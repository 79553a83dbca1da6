-- :rows rows with arrays, the same each time; about 5% NULLs in each.
SELECT setseed(0.42);
CREATE TABLE orders AS SELECT g AS id,
 CASE WHEN random()>.05 THEN (ARRAY['gift','express','fragile','bulk','sale'])[1+g%3:2+g%4] END AS tags,
 CASE WHEN random()>.05 THEN ARRAY(SELECT (random()*500000)::int FROM generate_series(0, g%8)) END AS items,
 CASE WHEN random()>.05 THEN ARRAY(SELECT random() FROM generate_series(0, g%8)) END AS weights
FROM generate_series(1::bigint,:rows) g;
ALTER TABLE orders ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE) orders;
