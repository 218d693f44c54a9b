"""The corrected frames and every pixel's curve, as ImageJ stacks. They are written one picture at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import tifffile

from ..core import Grid, Region
from ..progress import Progress
from ..reading.screen.blocks import blocks
from ..workflows.roi_curves import RoiCurves
from .folder import Staged
from .tables import write_table


def write_pixel_series(staged: Staged, curves: RoiCurves, progress: Progress) -> None:
    analysis = curves.analysis
    aligned = curves.aligned
    series = curves.series
    grid = analysis.acquisition.grid
    unmarked = ~blocks(analysis.scanned & ~analysis.usable)
    frames = np.flatnonzero(aligned.used)
    measured = series.region.crop(curves.union & unmarked)

    def corrected() -> Iterator[np.ndarray]:
        for done, frame in enumerate(frames.tolist()):
            progress("Writing the curves", done / len(frames))
            levels = aligned.contrast(frame) * unmarked
            yield aligned.motion.transforms[frame].resample(levels, Region.whole(grid.shape))

    def samples() -> Iterator[np.ndarray]:
        for sample in range(len(series.times_s)):
            picture = np.full(grid.shape, np.nan, np.float32)
            series.region.crop(picture)[measured] = series.picture(sample)[measured]
            yield picture

    zero_s = curves.fitted.zero_s
    _write_stack(staged, "corrected", corrected(), np.uint8, aligned.times_s[frames] - zero_s, grid)
    _write_stack(staged, "pixels", samples(), np.float32, series.times_s - zero_s, grid)


def _write_stack(
    staged: Staged, name: str, pictures: Iterable[np.ndarray], dtype: type, times_s: np.ndarray, grid: Grid
) -> None:
    """The times stand beside it, since they may be uneven and ImageJ knows only one interval."""
    *between_slices, between_rows, between_columns = grid.steps
    metadata: dict[str, object] = {"axes": "TZYX" if between_slices else "TYX"}
    metadata["unit"] = "mm" if grid.spacing_mm else "pixel"
    if between_slices:
        metadata["spacing"] = between_slices[0]
    tifffile.imwrite(
        staged.path(f"curves/{name}.tif"),
        (plane for picture in pictures for plane in picture.reshape(-1, *grid.shape[-2:])),
        shape=(len(times_s), *grid.shape),
        dtype=dtype,
        imagej=True,
        resolution=(1 / between_columns, 1 / between_rows),
        metadata=metadata,
    )
    write_table(staged.path(f"curves/{name}.times.csv"), {"time_s": times_s.round(6)})
