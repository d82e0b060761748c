-- In which class of G does each row lie, and in which cell of G and H? A rule holds on some rows just if they
-- have as many classes as cells. Classes that hold in the whole table are left NULL, as they add to both alike.
SELECT
  ranked.*,
  CASE WHEN MIN($cell) OVER (PARTITION BY $class) < MAX($cell) OVER (PARTITION BY $class) THEN $class END AS $broken
FROM (
  SELECT
    src.*,
    CASE WHEN $is_covered THEN DENSE_RANK() OVER (ORDER BY $left) END AS $class,
    $numbering AS $cell
  FROM $source
) AS ranked
