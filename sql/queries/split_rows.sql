-- What is left of the table without the columns that some rules determine? Or, joined to those, what was it before?
SELECT
  $columns
FROM $source
