-- What are the cells of many smaller cuboids, each worked out from its parent's cells?
-- A row of `steps` names a child, its parent, and what the child keeps of each key.
SELECT node, $columns, CAST(SUM(part) AS BIGINT) AS weight
FROM (
  SELECT steps.child AS node, $picked, cells.weight AS part
  FROM $cells AS cells
  JOIN $steps AS steps ON cells.node = steps.parent
) AS copies
GROUP BY node, $keys
