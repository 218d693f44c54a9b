"""Users' files: cines here; masks, tables and the display's tint in their own modules."""

from .cine import Box, Cine, Frames, Pane
from .cines.describe import cine_from_array, describe_cine
from .cines.frames import ArrayFrames
from .cines.sources import read_cine

__all__ = ["ArrayFrames", "Box", "Cine", "Frames", "Pane", "cine_from_array", "describe_cine", "read_cine"]
