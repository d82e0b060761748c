-- For each candidate G -> H and each class g of G: what are the sum, the sum of squares
-- and the largest of its cells n_gh? Classes with a NULL in G are marked as not covered.
SELECT candidate, covered, $keys, SUM(n_gh) AS n_g, SUM(n_gh * n_gh) AS squares, MAX(n_gh) AS majority
FROM (
  SELECT
    $child AS candidate,
    CASE WHEN $is_covered THEN 1 ELSE 0 END AS covered,
    $left,
    CAST(cells.weight AS $wide) AS n_gh
  FROM $paired
  WHERE $has_target
) AS histograms
GROUP BY candidate, covered, $keys
