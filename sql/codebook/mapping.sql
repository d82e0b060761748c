-- Which levels and codes does each value of an attribute roll up to? This is its mapping table.
-- It has a code.sql for each level, then the NULL flags, and perhaps the rows in each level's class.
SELECT leveled.*, $codes
FROM $leveled
