-- What do a few thousand rows look like, as ranks that give away no value?
SELECT $codes
FROM (
  SELECT * FROM $rows AS scanned WHERE $random * $total < $wanted LIMIT $most
) AS sampled
