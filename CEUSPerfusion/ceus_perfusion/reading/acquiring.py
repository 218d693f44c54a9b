"""From a screen's panes to the acquisition that the analysis works on."""

from collections.abc import Iterable, Iterator

from ..core import Acquisition, Frame
from .cine import Cine
from .screen.twins import image_to_pane, to_pane


def acquisition_of(cine: Cine) -> Acquisition:
    """The B-mode pane is laid on the contrast pane's pixels."""
    contrast = cine.contrast
    b_mode = cine.b_mode
    tissue = cine.scanned & ~cine.overlay

    def stream(indices: Iterable[int]) -> Iterator[Frame]:
        if b_mode is None:
            for (image,) in cine.frames.stream_panes(indices, [contrast]):
                yield Frame(image, None)
        else:
            for anatomy, image in cine.frames.stream_panes(indices, [b_mode, contrast]):
                yield Frame(image, image_to_pane(anatomy, b_mode, contrast))

    b_mode_valid = None if b_mode is None else to_pane(b_mode.crop(tissue), b_mode, contrast)
    times_s = cine.require_times_s()
    return Acquisition(contrast.grid, times_s, cine.reference_frame, contrast.crop(tissue), b_mode_valid, stream)
