"""The statements that put rules to work: aggregate tables, decompositions and guesses."""
