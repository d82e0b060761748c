-- Which rows belong to the cells that the search goes on to specialize?
SELECT cells.*
FROM $rows AS cells
SEMI JOIN $kept AS kept ON $matches
