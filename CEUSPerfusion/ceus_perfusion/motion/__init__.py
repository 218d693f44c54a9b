"""Follows the tissue through a cine, and finds the frames that should not be measured."""

from .alignment import Alignment, check_frames, choose_frames
from .survey import Motion, follow, region_around

__all__ = ["Alignment", "Motion", "check_frames", "choose_frames", "follow", "region_around"]
