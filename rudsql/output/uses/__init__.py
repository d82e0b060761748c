"""The results of `reduce`, `decompose` and `predict`."""
