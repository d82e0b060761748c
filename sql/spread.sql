-- For each roll-up: how many groups has it, and how much of a measure's variation do they hide?
SELECT
  node,
  COUNT(*) AS all_groups,
  SUM(known) AS all_known,
  SUM(CASE WHEN lowest < highest THEN GREATEST(squares - total * total / known, 0) ELSE 0 END) AS squared_error,
  MAX(highest - lowest) AS largest_range
FROM $cells AS cells
GROUP BY node
