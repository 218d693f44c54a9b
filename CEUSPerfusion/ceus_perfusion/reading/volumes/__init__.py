"""Series of 3D volumes. They have no screen to analyse, and their voxels keep the file's own order and geometry."""
