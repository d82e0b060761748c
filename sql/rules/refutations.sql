-- For each rule G -> H: which few classes of G break it, and in which bits do the rows of each differ?
-- Those whose rows agree in the most fields refute the most other rules too.
-- One more row has the sums that give its measures if it holds: twice its pairs, and its rows less its classes.
WITH classes AS (
  SELECT $child AS candidate, CAST(cells.weight AS $wide) AS n, $differing, $in_any,
    CASE WHEN $differs THEN 1 ELSE 0 END AS broken
  FROM $paired
  WHERE cells.weight > 1 AND $is_covered
)
SELECT *
FROM (
  SELECT candidate, SUM(n * (n - 1)) AS pairs, SUM(n - 1) AS surplus, $zeros FROM classes GROUP BY candidate
  UNION ALL
  SELECT candidate, 0, 0, $differences, $in_any
  FROM (
    SELECT classes.*, ROW_NUMBER() OVER (PARTITION BY candidate ORDER BY $agreeing DESC) AS place
    FROM classes
    WHERE broken = 1
  ) AS ranked
  WHERE place <= $most
) AS found
