-- What does the table look like once it is rolled up?
WITH leveled AS $rows
SELECT
  $shown
FROM leveled
GROUP BY $left
ORDER BY $left
