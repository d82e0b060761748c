-- How large does each code of a mapping table get, and which codes stand for NULL?
SELECT [$largest], FIRST([$codes]) FILTER (WHERE $has_null)
FROM $mapping
