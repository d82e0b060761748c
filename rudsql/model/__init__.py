"""Pure types: levels, lattices, measures. Nothing here does I/O or holds SQL."""
