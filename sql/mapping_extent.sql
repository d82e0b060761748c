-- How many rows does a mapping table stand for, how large does each code get,
-- how many pairs has each level, and which codes stand for NULL?
SELECT SUM(rudsql_weight), [$largest], [$pairs], FIRST([$codes]) FILTER (WHERE $has_null)
FROM $mapping
