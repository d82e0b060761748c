-- Which codes does each value of an attribute roll up to? This is its mapping table.
-- A level's code is its rank among the values that share its parents; a flag marks NULLs.
SELECT $keys, $codes
FROM $levels
