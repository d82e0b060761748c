"""Counts the cells of a cube for the border search."""
