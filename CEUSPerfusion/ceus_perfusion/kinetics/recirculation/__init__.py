"""The default model: a first pass, the tail that recirculation leaves, and as much more as the data show."""
