-- What classes.sql asks, for cells that are classes of G already and hold each n_gh in their weights.
SELECT candidate, covered, $total AS n_g, $squares AS squares, GREATEST($counts) AS majority
FROM (
  SELECT $child AS candidate, CASE WHEN $is_covered THEN 1 ELSE 0 END AS covered, $unpacked
  FROM $paired
) AS histograms
