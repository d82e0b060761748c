-- For each candidate: which sums over its classes give all its measures (RUD paper, Theorem 4)?
-- The last one, the impurity, is in fixed point, so that every engine and plan agrees on it.
-- A row of $classes stands for $times classes that are alike.
SELECT
  candidate,
  covered,
  SUM(alike * n) AS all_rows,
  SUM(alike) AS all_groups,
  SUM(alike * n * n) AS left_squares,
  SUM(alike * joint) AS joint_squares,
  SUM(alike * majority) AS majority_rows,
  SUM(alike * CAST(FLOOR(CAST(n * n - joint AS DOUBLE) / CAST(n AS DOUBLE) * $scale) AS BIGINT)) AS impurity
FROM (
  SELECT candidate, covered, $times AS alike, CAST(n_g AS $wide) AS n, CAST(squares AS $wide) AS joint, majority
  FROM $classes AS classes
) AS sizes
GROUP BY candidate, covered
