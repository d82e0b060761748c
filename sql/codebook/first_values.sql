-- Which are the first values of an attribute? If there are more, the same scan has counted twice the pairs
-- of rows that agree on any one, as pairs.sql would.
SELECT listed.*, SUM(CAST($size AS $wide) * ($size - 1)) OVER () AS $twice_pairs
FROM $values AS listed
LIMIT $most
