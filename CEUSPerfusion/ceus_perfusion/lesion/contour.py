"""The smooth curve that a mask's staircase of pixels stands for. Points are (column, row)."""

import cv2
import numpy as np

from .masks import as_bytes, borders

STAIRCASE_PX = 13  # ripples of a shorter wavelength are the pixels' own
CORNER_TURN = 0.8  # the change in the unit tangent, which is 1.4 at a right angle
TOLERANCE_PX = 0.62  # a pixel's edge lies within half a pixel of the true curve
SMOOTHER_BY = (4, 2.8, 2, 1.4)  # the wavelengths that are tried first, as multiples of the finest


def smooth_contour(mask: np.ndarray, shortest_ripple_px: float = 0) -> np.ndarray:
    """Of a mask in one piece, as complex numbers, clockwise on the screen.

    A low-pass filter removes the staircase without shrinking arcs. It would also round true corners, which
    shortens a small square by several per cent, so each corner is found and its sharpness put back.
    """
    stairs = _staircase(mask)
    # The staircase is longer along diagonals, so a first curve serves as the ruler for the second.
    wavelength = min(STAIRCASE_PX, len(stairs) / 5)
    ruler = _smoothed(stairs, wavelength, _corners(stairs, wavelength))
    count = 2 * len(stairs)
    step_px = length(ruler) / count
    places = _along(ruler) / step_px
    points = np.interp(np.arange(count), places, stairs, period=count)
    finest = min(max(STAIRCASE_PX, shortest_ripple_px) / step_px, count / 4)
    corners = _corners(points / step_px, finest)
    # Where a smoother curve explains the same pixels, what it leaves out was only their staircase.
    for wavelength in np.minimum(finest * np.array(SMOOTHER_BY), count / 3.5):
        curve = _smoothed(points, wavelength, corners)
        beside = np.interp(places, np.arange(count), curve, period=count)
        misses = stairs - beside + steps(stairs - beside) / 2  # at the middles of the pixels' edges
        across_the_curve = (misses * np.exp(-1j * np.angle(steps(beside)))).imag
        if abs(across_the_curve).max() <= TOLERANCE_PX:
            return curve
    return _smoothed(points, finest, corners)


def _filters(count: int, wavelength: float) -> tuple[np.ndarray, np.ndarray]:
    """The share of each frequency that smoothing removes, and the spectrum of what it removes from a corner."""
    frequency = np.fft.fftfreq(count)
    removed = 1 - 1 / (1 + (frequency * wavelength) ** 6)  # a Butterworth filter
    # A corner is an impulse in the second difference.
    return removed, removed / np.minimum(-4 * np.sin(np.pi * frequency) ** 2, -1e-12)


def _corners(points: np.ndarray, wavelength: float) -> np.ndarray:
    """Where a matched filter finds one, among points that are one unit apart."""
    removed, corner = _filters(len(points), wavelength)
    turn = abs(np.fft.ifft(np.fft.fft(points) * removed * corner)) / np.mean(corner**2)
    reach = round(wavelength / 2)
    strongest = np.max([np.roll(turn, shift) for shift in range(-reach, reach + 1)], axis=0)
    return np.flatnonzero((turn >= CORNER_TURN) & (turn == strongest))


def _smoothed(points: np.ndarray, wavelength: float, corners: np.ndarray) -> np.ndarray:
    removed, corner = _filters(len(points), wavelength)
    detail = np.fft.ifft(np.fft.fft(points) * removed)
    # Least squares finds how much of the removed detail is each corner's tip, and that much is put back.
    tips = np.fft.ifft(corner).real[np.arange(len(points))[:, None] - corners]
    return points - detail + tips @ np.linalg.solve(tips.T @ tips, tips.T @ detail)


def _staircase(mask: np.ndarray) -> np.ndarray:
    """The corners of the pixels along the mask's edge."""
    # On a lattice of half pixels, a point with one odd coordinate is the middle of a pixel's edge.
    lattice = np.pad(as_bytes(mask).repeat(2, axis=0).repeat(2, axis=1), (0, 1))
    path = borders(cv2.dilate(lattice, np.ones((2, 2), np.uint8)))[0][::-1, 0]
    middles = path[(path % 2).sum(axis=1) == 1]
    corners = middles + np.sign(np.roll(middles, -1, axis=0) - middles) * (middles % 2)
    return (corners / 2 - 0.5) @ [1, 1j]


def steps(contour: np.ndarray) -> np.ndarray:
    return np.roll(contour, -1) - contour


def length(contour: np.ndarray) -> float:
    return float(abs(steps(contour)).sum())


def area(contour: np.ndarray) -> float:
    """By the shoelace formula."""
    return float(abs((contour.conj() * steps(contour)).imag.sum()) / 2)


def convex_hull(contour: np.ndarray) -> np.ndarray:
    points = np.column_stack([contour.real, contour.imag]).astype(np.float32)
    return contour[cv2.convexHull(points, returnPoints=False).ravel()]


def normals(contour: np.ndarray) -> np.ndarray:
    """Of unit length, pointing inwards."""
    return 1j * np.exp(1j * np.angle(np.roll(contour, -1) - np.roll(contour, 1)))


def evenly_spaced(contour: np.ndarray, count: int) -> np.ndarray:
    return np.interp(np.arange(count) / count, _along(contour) / length(contour), contour, period=1)


def _along(contour: np.ndarray) -> np.ndarray:
    return np.cumsum(abs(np.diff(contour, prepend=contour[0])))
