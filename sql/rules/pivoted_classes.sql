-- What classes.sql asks, for cells that are classes of G already and hold each n_gh in their weights.
-- Small classes have few different weights, so each is unpacked once, for the `times` that it occurs.
SELECT candidate, covered, times, $total AS n_g, $squares AS squares, GREATEST($counts) AS majority
FROM (
  SELECT candidate, covered, COUNT(*) AS times, $unpacked
  FROM (SELECT $child AS candidate, CASE WHEN $is_covered THEN 1 ELSE 0 END AS covered, $weights FROM $paired) AS cells
  GROUP BY candidate, covered, $weights
) AS histograms
