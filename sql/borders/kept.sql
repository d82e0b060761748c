-- Which rows of a projection lie in the cells that were kept?
-- A kept cell lists the later values that all its rows share. Those make no free cell, so the rows lose them.
SELECT $keys, $parts
FROM $table AS cells
JOIN $kept AS kept ON $matches
