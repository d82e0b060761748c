-- How many rows has a projection, and about how many would remain if they were merged?
-- The estimate steers the plan, never an answer.
SELECT COUNT(*), APPROX_COUNT_DISTINCT(HASH($keys))
FROM $rows AS cells
