-- About how many rows of a projection would remain if they were merged?
-- The estimate steers the plan, never an answer.
SELECT APPROX_COUNT_DISTINCT(HASH($keys))
FROM $rows AS cells
