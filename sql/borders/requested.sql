-- Which of the cells of a tree belong to each cuboid that was asked for?
SELECT $child AS request, cells.*
FROM $paired
