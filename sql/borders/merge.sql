-- Which rows can no later cell tell apart? They become one, with their tallies merged.
SELECT $columns
FROM $rows AS cells
GROUP BY $keys
