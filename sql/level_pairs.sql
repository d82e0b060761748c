-- How many pairs of rows agree on one level, with NULL as a value?
SELECT COALESCE(SUM(CAST(rudsql_weight AS HUGEINT) * (rudsql_weight - 1)) // 2, 0)
FROM $weights
WHERE rudsql_weight > 1
