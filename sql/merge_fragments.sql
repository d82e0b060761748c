-- What are the sums of each class of G over all fragments?
SELECT candidate, covered, SUM(n_g) AS n_g, SUM(squares) AS squares, MAX(majority) AS majority
FROM $fragments
GROUP BY candidate, covered, $keys
