-- For each roll-up: how many groups has it, and how much of each number's variation do they hide?
SELECT candidate, COUNT(*) AS all_groups, $figures
FROM (SELECT $child AS candidate, cells.* FROM $paired) AS classes
GROUP BY candidate
