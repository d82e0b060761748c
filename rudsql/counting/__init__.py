"""Turns requests for counts into SQL statements."""
