-- What does the table look like once it is rolled up?
SELECT
  $shown
FROM $rows AS leveled
GROUP BY $grouped
ORDER BY $left
