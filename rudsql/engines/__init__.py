"""Sources, and one adapter and one dialect for each engine."""
