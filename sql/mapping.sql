-- Which levels and codes does each value of an attribute roll up to? This is its mapping table.
-- A level's code is its rank among the values that share its parents; a flag marks NULLs.
-- A level's size is the number of rows in the value's class.
SELECT *, $keys, $codes, $sizes
FROM $levels
