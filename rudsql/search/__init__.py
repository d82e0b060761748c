"""The planners. They decide what is counted next, and hold no SQL."""
