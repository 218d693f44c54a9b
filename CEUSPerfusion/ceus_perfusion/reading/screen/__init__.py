"""What a scanner's screen shows: its panes, their scanned areas and their tint."""
