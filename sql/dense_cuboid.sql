-- What cuboid.sql asks, where the cells are few enough to number in mixed radix.
-- DuckDB then counts in an array, which is several times as fast as a large hash table.
SELECT 0 AS node, $key AS key0, weight
FROM (SELECT $cell AS cell, COUNT(*) AS weight FROM $table GROUP BY cell)
