-- What do the cells of each cuboid that was asked for add up to, on each side?
SELECT $child AS request, $columns
FROM $paired
