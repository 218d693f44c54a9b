"""The public functions. Each computes and returns a result, whose ``save`` writes the command's files."""
