"""From aligned frames to curves: linearise, warp, average over intervals, and pool."""
