-- Which rows belong to one fragment: one class of the right side, or one batch of classes?
SELECT *
FROM $rows
WHERE ($right) IN (SELECT $names FROM $classes WHERE number % $count = $number)
