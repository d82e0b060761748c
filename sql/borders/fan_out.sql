-- Which cell of each of several smaller cuboids is a row in? One scan serves them all.
-- A row of `steps` names a child cuboid, its parent, and what the child keeps of the key.
SELECT steps.child AS node, $columns
FROM $rows AS cells
JOIN $steps AS steps ON $parent = steps.parent
