-- Which values of a level roll up to more than one parent? A NULL parent counts as one.
-- Those with the most rows come first.
SELECT level0, parents, known, first_parent, last_parent
FROM (
  SELECT
    level0, COUNT(*) AS parents, COUNT(parent) AS known, MIN(parent) AS first_parent, MAX(parent) AS last_parent,
    SUM(edge_rows) AS size
  FROM (
    SELECT level0, $parent AS parent, SUM(weight) AS edge_rows
    FROM $rows AS scanned
    WHERE $counted
    GROUP BY level0, level1
  ) AS edges
  GROUP BY level0
  HAVING COUNT(*) > 1
  ORDER BY size DESC, level0
  LIMIT $shown
) AS worst
ORDER BY size DESC, level0
