"""Change over visits, and repeatability."""
