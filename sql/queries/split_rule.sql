-- Which value of H has each class of G?
SELECT DISTINCT
  $columns
FROM $source
