"""A cine: lazy frames, their times, and where the panes lie on the screen."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..core import Grid, ImageSeries
from ..errors import InputError
from ..settings import ReadSettings

if TYPE_CHECKING:
    from pydicom import Dataset

type Role = Literal["contrast", "b-mode", "unknown"]
type Spacing = tuple[float, ...]  # along the array's axes: row and column, or slice, row and column


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width

    def crop(self, image: np.ndarray) -> np.ndarray:
        return image[self.y : self.y + self.height, self.x : self.x + self.width]

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.width, self.height

    def overlap(self, other: "Box") -> int:
        """The number of pixels in both."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(width, 0) * max(height, 0)

    @property
    def area(self) -> int:
        return self.width * self.height


@dataclass(frozen=True)
class Pane(Box):
    role: Role
    spacing_mm: Spacing | None

    @property
    def grid(self) -> Grid:
        return Grid.upright(self.shape, self.spacing_mm)

    def is_twin_of(self, other: "Pane") -> bool:
        """Whether the same anatomy lies on the same pixels in both."""
        return self.shape == other.shape and self.spacing_mm == other.spacing_mm


@dataclass(frozen=True)
class VolumePane(Pane):
    """The same box in every slice of a volume."""

    slices: int
    affine: tuple[float, ...]  # that of its grid, row by row, since a pane is a key

    @classmethod
    def on(cls, grid: Grid, role: Role) -> "VolumePane":
        slices, rows, columns = grid.shape
        return cls(0, 0, columns, rows, role, grid.spacing_mm, slices, tuple(grid.affine.ravel().tolist()))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.slices, self.height, self.width

    @property
    def area(self) -> int:
        return self.slices * self.height * self.width

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, np.reshape(self.affine, (4, 4)), "mm" if self.spacing_mm else "px")

    def crop(self, image: np.ndarray) -> np.ndarray:
        return image[:, self.y : self.y + self.height, self.x : self.x + self.width]


def pane_from(fields: Mapping[str, Any]) -> Pane:
    """From what ``asdict`` made of it, also by way of JSON."""
    values: dict[str, Any] = {name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()}
    return VolumePane(**values) if "slices" in values else Pane(**values)


class Frames(ImageSeries):
    """Whole screens or volumes, decoded on demand. Every method may be called from several threads at once."""

    is_simulated = False  # as a file that has no DICOM header may say
    warnings: tuple[str, ...] = ()  # on how the stored values were made levels

    @abstractmethod
    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        """The uint8 luminance of the frames, fastest in ascending order."""

    def colour(self, index: int) -> np.ndarray:
        """One frame as uint8 RGB."""
        return np.repeat(self[index][..., np.newaxis], 3, axis=-1)

    def stream_panes(self, indices: Iterable[int], panes: Sequence[Pane]) -> Iterator[list[np.ndarray]]:
        return ([pane.crop(frame) for pane in panes] for frame in self.stream(indices))

    def digest(self) -> str:
        """Identifies the input by its content, never by its path."""
        raise NotImplementedError

    def share_levels(self, parts: Sequence["Frames"]) -> None:
        """Called on each clip of one acquisition, so that a scale found from the pixels is the same for all."""

    def header(self) -> "Dataset | None":
        """The first clip's DICOM header, without pixels. It names the patient: for the DICOM export only."""
        return None

    def palette(self) -> np.ndarray | None:
        """The uint8 RGB of each stored value, where the file stores palette indices."""
        return None


@dataclass(frozen=True, eq=False)
class Cine:
    """A clip or a still: its frames, their times, and where the panes lie on the scanner's screen.

    It is made by `read_cine` or `cine_from_array`. In a series of volumes, frames, panes and masks have the axes
    slice, row and column, and ``contrast.grid.affine`` leads from (column, row, slice, 1) to LPS millimetres.

    Attributes
    ----------
    frames : Frames
        ``frames.count`` whole screens of ``frames.shape``. ``frames[i]`` is one's luminance, ``frames.colour(i)`` its
        RGB.
    times_s : ndarray or None
        Each frame's time in seconds, or None if it is unknown.
    panes : tuple of Pane
        Left or top first. Each has ``x``, ``y``, ``width``, ``height``, ``role``, ``spacing_mm`` (a pixel's height and
        width) and ``crop(frame)``. See also `contrast` and `b_mode`.
    reference_frame : int
        The frame that ROIs and maps lie on, from 0.
    scanned : ndarray of bool
        Frame-sized: the scanned areas. Names may be burned in anywhere else.
    overlay : ndarray of bool
        Frame-sized: marks that are drawn over the scanned areas, and never move.
    sources : mapping
        In words, where ``times``, ``panes``, ``spacing`` and ``reference_frame`` came from.
    warnings : tuple of str
        What was doubtful, mended or left out.
    """

    frames: Frames
    times_s: np.ndarray | None
    panes: tuple[Pane, ...]
    reference_frame: int
    scanned: np.ndarray
    overlay: np.ndarray
    sources: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    name: str = "The cine"  # for refusals only: it may be a patient's
    settings: ReadSettings = ReadSettings()  # those that it was read with

    def grey(self, index: int) -> np.ndarray:
        """A whole frame's luminance, 0 to 255."""
        return self.frames[index]

    def picture(self, pane: Pane, frame: np.ndarray) -> np.ndarray:
        """A frame's pane, blank outside the scanned area: all of a frame that is ever analysed or saved."""
        return pane.crop(frame) * pane.crop(self.scanned)

    @property
    def is_still(self) -> bool:
        return self.frames.count == 1

    @property
    def is_volume(self) -> bool:
        """Whether each frame is a 3D volume."""
        return len(self.frames.shape) == 3

    @property
    def b_mode(self) -> Pane | None:
        """The B-mode pane, if there is one."""
        return next((pane for pane in self.panes if pane.role == "b-mode"), None)

    @property
    def contrast(self) -> Pane:
        """The contrast pane. Raises InputError if it is not known."""
        for pane in self.panes:
            if pane.role == "contrast":
                return pane
        if self.is_still and self.b_mode:
            raise InputError(
                f"{self.name} is a single image, not a cine. Give the whole clip, or the folder of frames."
            )
        raise InputError(
            f"{self.name}: the pixels do not show which pane is contrast. "
            "Give --contrast-pane left, right, top, bottom, whole or X,Y,W,H."
        )

    def require_times_s(self) -> np.ndarray:
        if self.times_s is None:
            if self.sources.get("no_times"):
                raise InputError(f"{self.name}: {self.sources['no_times']}")
            raise InputError(f"{self.name} holds no frame timing. Give --fps N or --times FILE.")
        return self.times_s
