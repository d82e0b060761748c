-- Which classes does the right side have? They are numbered, to be dealt out to fragments.
SELECT $names, ROW_NUMBER() OVER () AS number
FROM (SELECT DISTINCT $classes FROM $rows)
