-- How many values have some columns, and how many of them has another table's key? The same, in rows.
SELECT COUNT(*), COUNT($found), SUM($weight), SUM($weight * $found)
FROM $values
WHERE $is_known
