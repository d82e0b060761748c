-- What are each row's codes? The source is joined to the mapping tables.
SELECT $codes
FROM $source
