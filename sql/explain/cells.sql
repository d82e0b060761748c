-- What do the cells of each cuboid that was asked for add up to, on each side?
SELECT steps.child AS request, $columns
FROM $cells AS cells
JOIN $steps AS steps ON cells.node = steps.parent
