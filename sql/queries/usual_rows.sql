-- Which rows are exceptions? Each $places ranks a row's values among those of its key, with the commonest first.
SELECT sized.*, CASE WHEN $places THEN 0 ELSE 1 END AS $is_exception
FROM (
  SELECT
    src.*,
    $sizes
  FROM $source
) AS sized
