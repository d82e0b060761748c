-- What is each row's key? The source is joined to the mapping tables, and their codes
-- are packed into 63-bit words.
SELECT $words
FROM $source
