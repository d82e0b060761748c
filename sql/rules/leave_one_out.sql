-- For each rule G -> H: if each row's H were guessed from the other rows of its class of G, how many rows
-- would get a guess, and twice how many would be right? A guess that is a tie counts as half right.
SELECT
  candidate,
  SUM(n_g) AS guessed,
  SUM(CASE WHEN most > next_most + 1 THEN 2 * most WHEN most > next_most THEN most ELSE 0 END) AS doubled
FROM (
  SELECT candidate, SUM(n_gh) AS n_g, MAX(n_gh) AS most, MAX(CASE WHEN place = 2 THEN n_gh ELSE 0 END) AS next_most
  FROM (
    SELECT candidate, $keys, n_gh, ROW_NUMBER() OVER (PARTITION BY candidate, $keys ORDER BY n_gh DESC) AS place
    FROM (
      SELECT $child AS candidate, $left, cells.weight AS n_gh
      FROM $paired
      WHERE $is_covered
    ) AS histograms
  ) AS ranked
  GROUP BY candidate, $keys
) AS classes
WHERE n_g > 1
GROUP BY candidate
