-- For each roll-up: how many groups has it, and how much of each number's variation do they hide?
SELECT steps.child, COUNT(*) AS all_groups, $figures
FROM $cells AS cells
JOIN $steps AS steps ON cells.node = steps.parent
GROUP BY steps.child
