-- For each candidate G -> H: which cells has it, in which class of G does each lie, and of how many rows?
-- Where H has a width, `spot` is the rank of a cell's value, and `below` the number of its smaller neighbours.
SELECT
  $child AS candidate,
  CASE WHEN $is_covered THEN 1 ELSE 0 END AS covered,
  $left,
  $keys,
  cells.weight AS n_gh,
  CASE WHEN $has_target THEN 1 ELSE 0 END AS has_target,
  $spot AS spot,
  $below AS below
FROM $paired
