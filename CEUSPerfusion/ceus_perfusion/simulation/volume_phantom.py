"""A breathing volume of liver under a matrix probe, with a tumour whose core is dead. Axes are slice, row, column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..core import Grid
from .curves import Bolus

DYNAMIC_RANGE_DB = 60.0
_FLOOR = 10 ** (12 / 10)  # echo power without bubbles, over that of grey level 0
_TUMOUR_PEAK = 10 ** (42 / 10)
_LIVER_PEAK = 10 ** (36 / 10)
_TUMOUR = Bolus(arrival_s=8, rise_s=9)
_LIVER = Bolus(arrival_s=13, rise_s=15)
_TUMOUR_RADII = np.array([0.27, 0.22, 0.23])  # as shares of the box's sides
_CORE = 0.45  # of those radii
_BREATH_S = 4.3
_BREATH_DIRECTION = np.array([0.45, 0.8, 0.4])
# How a full breath turns and squeezes the tissue: mm of displacement for each mm from the middle.
_BREATH_STRAIN = np.array([[0.0, 0.02, -0.015], [-0.02, -0.02, 0.03], [0.015, -0.03, 0.01]])
_TABLE_SIDE = 128  # of the tissue's texture, which repeats
_TABLE_STEP_MM = 0.3


@dataclass(frozen=True)
class VolumePhantom:
    frames: int = 90
    fps: float = 1.5
    shape: tuple[int, int, int] = (40, 64, 56)
    spacing_mm: tuple[float, float, float] = (0.9, 0.6, 0.7)
    breath_mm: float = 3.0
    bend_mm: float = 0.0  # how far a breath moves the tissue from where a matrix would put it
    looks: float = 4.0  # independent speckles in a voxel; the fewer, the noisier
    lost: tuple[int, ...] = ()  # frames in which the probe shows other tissue
    seed: int = 0

    @property
    def times_s(self) -> np.ndarray:
        return np.arange(self.frames) / self.fps

    @property
    def grid(self) -> Grid:
        """Oblique, and away from the origin."""
        affine = np.eye(4)
        affine[:3, :3] = Rotation.from_euler("xyz", [20, -12, 30], degrees=True).as_matrix() * self.spacing_mm[::-1]
        affine[:3, 3] = -14.0, 22.5, 61.0
        return Grid(self.shape, affine, "mm")

    @cached_property
    def scanned(self) -> np.ndarray:
        """A pyramid, which widens with depth."""
        slices, rows, columns = np.ix_(*(np.linspace(-1, 1, side) for side in self.shape))
        half_width = 0.85 + 0.35 * rows
        return (np.abs(slices) < half_width) & (np.abs(columns) < half_width)

    def volumes(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The contrast and the B-mode, as displayed."""
        noise = np.random.default_rng([self.seed, frame])
        tissue_mm = self._tissue_mm(self._voxels_mm, frame)
        if frame in self.lost:
            tissue_mm = -tissue_mm + np.float32(self._sides_mm.max())
        radius = self._radius(tissue_mm)
        places = np.rint(tissue_mm / _TABLE_STEP_MM).astype(np.int32) % _TABLE_SIDE
        vessels, echoes = (table[tuple(places)] for table in self._textures)

        time_s = self.times_s[frame]
        in_tumour = np.where(radius < _CORE, 0, _TUMOUR_PEAK * _TUMOUR(time_s))
        power = _FLOOR + np.where(radius < 1, in_tumour, _LIVER_PEAK * _LIVER(time_s) * np.exp(0.5 * vessels))
        power *= noise.standard_gamma(self.looks, self.shape, np.float32) / self.looks
        contrast = 255 / DYNAMIC_RANGE_DB * 10 * np.log10(power)
        b_mode = np.where(radius < 1, 85, 115) + 20 * echoes + 10 * noise.standard_normal(self.shape, np.float32)
        return self._displayed(contrast), self._displayed(b_mode)

    def tumour(self, frame: int, within: float = 1.0) -> np.ndarray:
        """``within`` is a share of its radii."""
        return self._radius(self._tissue_mm(self._voxels_mm, frame)) < within

    def core(self, frame: int, within: float = 1.0) -> np.ndarray:
        return self.tumour(frame, _CORE * within)

    def normal_tissue(self, frame: int) -> np.ndarray:
        return self.tumour(frame, 1.5) & ~self.tumour(frame, 1.25) & ndimage.binary_erosion(self.scanned, iterations=3)

    @property
    def truth(self) -> dict[str, float]:
        """Of the living tumour. The peak is an echo power."""
        times_s = np.linspace(0, self.times_s[-1], 10_000)
        return {"ttp": float(times_s[_TUMOUR(times_s).argmax()]), "peak": _TUMOUR_PEAK}

    def track(self, points: np.ndarray, reference: int) -> np.ndarray:
        """Where the tissue at voxels of the reference frame lies: frames by points by axes."""
        middle = (np.array(self.shape) - 1) / 2
        tissue_mm = self._tissue_mm(((points - middle) * self.spacing_mm).T, reference)
        tracks = []
        for frame in range(self.frames):
            places_mm = tissue_mm
            for _ in range(12):  # a fixed-point iteration, which converges since the strain is small
                places_mm = places_mm + tissue_mm - self._tissue_mm(places_mm, frame)
            tracks.append(places_mm.T / self.spacing_mm + middle)
        return np.array(tracks)

    @property
    def _sides_mm(self) -> np.ndarray:
        return np.multiply(self.shape, self.spacing_mm)

    @cached_property
    def _voxels_mm(self) -> np.ndarray:
        """From the middle: one volume for each axis."""
        axes = [(np.arange(side) - (side - 1) / 2) * mm for side, mm in zip(self.shape, self.spacing_mm, strict=True)]
        return np.array(np.meshgrid(*axes, indexing="ij"), np.float32)

    @cached_property
    def _textures(self) -> list[np.ndarray]:
        """Of the vessels and of the echoes. Each has a fine part and a coarse one, and a variance of 1."""
        white = np.random.default_rng(self.seed).standard_normal((2, *[_TABLE_SIDE] * 3), np.float32)
        textures = []
        for noise, sizes_mm in zip(white, ((1.0, 2.5), (0.5, 1.8)), strict=True):
            parts = [ndimage.gaussian_filter(noise, size_mm / _TABLE_STEP_MM, mode="wrap") for size_mm in sizes_mm]
            texture = parts[0] / parts[0].std() + parts[1] / parts[1].std()
            textures.append(texture / texture.std())
        return textures

    def _tissue_mm(self, places_mm: np.ndarray, frame: int) -> np.ndarray:
        """Where the tissue that a frame shows at these places lies at rest. Their first axis is the three axes."""
        flat_mm = places_mm.reshape(3, -1)
        inhaled = float(np.sin(np.pi * self.times_s[frame] / _BREATH_S) ** 4) - 0.4
        moved_mm = _BREATH_STRAIN.astype(np.float32) @ flat_mm * (self.breath_mm / 3)
        moved_mm += self.breath_mm * _BREATH_DIRECTION[:, np.newaxis]
        if self.bend_mm:
            moved_mm[1] += self.bend_mm * np.cos(2 * np.pi * flat_mm[2] / self._sides_mm[2])
        return (flat_mm - inhaled * moved_mm).reshape(places_mm.shape)

    def _radius(self, tissue_mm: np.ndarray) -> np.ndarray:
        """1 on the tumour's surface."""
        radii_mm = (_TUMOUR_RADII * self._sides_mm).astype(np.float32)
        return np.linalg.norm(tissue_mm / radii_mm.reshape(3, 1, 1, 1), axis=0)

    def _displayed(self, levels: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(levels), 1, 255).astype(np.uint8) * self.scanned
