-- What gain.sql asks, of a number's squared error. One outlier can add up to the square of its group's range.
SELECT
  candidate,
  SUM(error - error_left) AS observed,
  SUM(splits * error / (n - 1)) AS expected,
  2 * SUM(splits * POWER(error / (n - 1), 2)) AS spread,
  MAX(POWER(width, 2)) AS lucky
FROM (
  SELECT
    candidate, COUNT(*) - 1 AS splits, SUM(known) AS n, MAX(highest) - MIN(lowest) AS width,
    SUM(squares) - POWER(SUM(total), 2) / SUM(known) AS error,
    SUM(squares - total * total / known) AS error_left
  FROM (
    SELECT $child AS candidate, $parent_of_cell, $moments
    FROM $paired
    WHERE $known > 0
  ) AS classes
  GROUP BY candidate, $parent
) AS split
WHERE splits > 0 AND width > 0
GROUP BY candidate
