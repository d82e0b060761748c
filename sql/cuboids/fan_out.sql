-- In which cell of each of many smaller cuboids does a cell lie? One merge.sql then makes them all.
-- $paired joins the cells to `steps`: a row for each child, with its parent and the masks that it keeps.
SELECT $child AS node, $keys, $parts
FROM $paired
