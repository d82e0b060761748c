-- How large does each code of a mapping table get, how many pairs has each level, and which codes stand for NULL?
SELECT [$largest], [$pairs], FIRST([$codes]) FILTER (WHERE $has_null)
FROM $mapping
