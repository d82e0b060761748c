-- On which side of a change is each row? 1 is before, 2 is after, and 3 is both. Other rows are left out.
SELECT src.*, CASE WHEN $before THEN 1 ELSE 0 END + CASE WHEN $after THEN 2 ELSE 0 END AS $side
FROM $source
WHERE $before OR $after
