"""The statistics of a study, on plain arrays: how well readers agree, and how groups differ."""
