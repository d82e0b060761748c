-- What are a cuboid's cells with the few classes of H side by side, not in rows of their own?
-- Each class has some bits of a weight, so one sum counts several classes at once.
SELECT $keys, $weights
FROM $cells AS cells
WHERE $has_target
