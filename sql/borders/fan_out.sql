-- Which cell of each of several cuboids is a row in? One scan serves them all.
SELECT steps.step AS step, $columns
FROM $rows AS cells
CROSS JOIN $steps AS steps
