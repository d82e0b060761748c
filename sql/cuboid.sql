-- How many rows are in each cell of a cuboid that several candidates share?
SELECT 0 AS node, $columns, CAST($total AS BIGINT) AS weight
FROM $rows AS scanned
GROUP BY $keys
