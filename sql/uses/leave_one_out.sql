-- If each row's H were guessed from the other rows of its class of G: how many rows would get
-- a guess, and twice how many would be right? A guess that is a tie counts as half right.
SELECT
  SUM(n_g) AS guessed,
  SUM(CASE WHEN most > next_most + 1 THEN 2 * most WHEN most > next_most THEN most ELSE 0 END) AS doubled
FROM (
  SELECT SUM(n_gh) AS n_g, MAX(n_gh) AS most, MAX(CASE WHEN place = 2 THEN n_gh ELSE 0 END) AS next_most
  FROM (
    SELECT $left, n_gh, ROW_NUMBER() OVER (PARTITION BY $left ORDER BY n_gh DESC) AS place
    FROM (
      SELECT $left, CAST(COUNT(*) AS BIGINT) AS n_gh
      FROM $rows AS leveled
      WHERE $covered
      GROUP BY $left, answer
    ) AS cells
  ) AS ranked
  GROUP BY $left
) AS classes
WHERE n_g > 1
