-- Which codes do the coarse levels of an attribute have? They are ranked on their own few values,
-- since a sort of all the attribute's values for each level would take several times as long.
SELECT $shown
FROM (SELECT DISTINCT $coarse FROM $levels AS leveled) AS classes
