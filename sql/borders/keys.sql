-- What is each row's key, and its part of each tally? The source is joined to the mapping
-- tables, and their codes are packed into 63-bit words.
SELECT $words, $parts
FROM $source
