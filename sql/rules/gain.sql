-- For each rule G -> H and a generalization P of G: how much impurity does G take out of the groups of P,
-- and what are the mean and the variance of that if it splits them at random? See model/chance.py.
-- $fine and $coarse are `histograms` and `coarser`, with windows if H has a width. If not, a $window is its cell.
WITH histograms AS (
  SELECT
    $child AS candidate, $parent_of_cell, $left_of_cell, $right_of_cell,
    CAST(cells.weight AS DOUBLE) AS n_gh, $spot AS spot, $below AS below
  FROM $paired
  WHERE $is_covered
),
coarser AS (
  SELECT candidate, $parent, n_ph AS n_gh, spot, below
  FROM (
    SELECT candidate, $parent, spot, below, SUM(n_gh) AS n_ph
    FROM histograms
    GROUP BY candidate, $parent, $right, spot, below
  ) AS merged
),
split AS (
  SELECT candidate, $parent, COUNT(*) - 1 AS splits, SUM(n_g - squares / n_g) AS impurity_left
  FROM (
    SELECT candidate, $parent, SUM(n_gh) AS n_g, SUM(n_gh * (2 * $window - n_gh)) AS squares
    FROM $fine AS fine
    GROUP BY candidate, $parent, $left
  ) AS classes
  GROUP BY candidate, $parent
  HAVING COUNT(*) > 1
),
whole AS (
  SELECT
    candidate, $parent, SUM(n_gh) AS n,
    SUM(n_gh) - SUM(n_gh * (2 * $window - n_gh)) / SUM(n_gh) AS impurity
  FROM $coarse AS coarse
  GROUP BY candidate, $parent
)
SELECT
  split.candidate,
  SUM(impurity - impurity_left) AS observed,
  SUM(splits * impurity / (n - 1)) AS expected,
  2 * SUM(splits * POWER(impurity / (n - 1), 2)) AS spread
FROM split
JOIN whole ON whole.candidate = split.candidate AND $same_parent
GROUP BY split.candidate
