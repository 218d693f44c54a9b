"""Cine files of every format, to frames with their times."""
