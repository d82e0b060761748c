-- Which groups of G break a rule in the most rows, how many such groups are there,
-- and which values of H are commonest in each?
WITH cells AS (
  SELECT $left, $right, SUM(part) AS n_gh
  FROM $rows AS leveled
  WHERE $counted
  GROUP BY $left, $right
),
worst AS (
  SELECT $left, SUM(n_gh) AS n_g, SUM(n_gh) - MAX(n_gh) AS strays, COUNT(*) OVER () AS offenders
  FROM cells
  GROUP BY $left
  HAVING COUNT(*) > 1
  ORDER BY strays DESC, $left
  LIMIT $groups
)
SELECT offenders, n_g, strays, n_gh, $left, $right
FROM (
  SELECT
    worst.offenders, worst.n_g, worst.strays, cells.n_gh, $cell_columns,
    ROW_NUMBER() OVER (PARTITION BY $cell_left ORDER BY cells.n_gh DESC, $cell_right) AS place
  FROM cells
  JOIN worst ON $same_group
) AS ranked
WHERE place <= $values
ORDER BY strays DESC, $left, place
