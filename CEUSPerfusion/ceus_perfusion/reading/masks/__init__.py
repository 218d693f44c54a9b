"""ROIs and scribbles, from any mask file."""
