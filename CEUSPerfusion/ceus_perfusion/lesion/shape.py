"""The 16 shape features, read off the lesion's smooth contour."""

import cv2
import numpy as np

from ..reading.cine import Spacing
from .contour import area, convex_hull, evenly_spaced, length, normals, smooth_contour
from .masks import box_of, one_lesion
from .measured import NO_PIXEL_SIZE, Feature, Measured

SHAPE_FEATURES = (
    Feature("area", "Area", "mm²"),
    Feature("perimeter", "Perimeter", "mm"),
    Feature("aspect_ratio", "Height over width"),
    Feature("axis_ratio", "Major over minor axis"),
    Feature("form_factor", "Form factor"),
    Feature("ellipse_circumference", "Ellipse's perimeter over perimeter"),
    Feature("ellipse_difference", "Perimeter less the ellipse's", "mm"),
    Feature("protuberances", "Protuberances and depressions"),
    Feature("area_perimeter", "Area over perimeter", "mm"),
    Feature("solidity", "Solidity"),
    Feature("convexity", "Convexity"),
    Feature("extent", "Extent"),
    Feature("roundness", "Roundness"),
    Feature("ellipse_skeleton", "Skeleton over the ellipse's perimeter"),
    Feature("circle_difference", "Perimeter less the circle's", "mm"),
    Feature("lobulation", "Lobulation index"),
)

FEWEST_PIXELS = 16
SHORTEST_RIPPLE_MM = 1.2  # without it a zoomed picture would show a longer, rougher edge.
POINTS = 512  # evenly spaced along the edge
SUBSTANTIAL_TURN = np.radians(30)


def shape_features(mask: np.ndarray, spacing_mm: Spacing | None) -> Measured:
    """Of the mask's largest piece, holes filled. Without a pixel size, pixels are taken to be square."""
    lesion = one_lesion(mask)
    lesion = lesion[box_of(lesion)]
    height, width = lesion.shape
    row_mm, column_mm = spacing_mm or (1.0, 1.0)
    pixel_mm = float(np.sqrt(row_mm * column_mm))
    names = [feature.name for feature in SHAPE_FEATURES]
    measured = Measured({"area": float(lesion.sum() * row_mm * column_mm)})
    if lesion.sum() < FEWEST_PIXELS or min(width, height) < 3:
        measured = measured.without(names[1:], "The outline holds too few pixels to have a shape.")
    else:
        # Held to a share of the lesion's size, so that the smallest lesions keep their form.
        ripple_px = min(SHORTEST_RIPPLE_MM / pixel_mm, (width + height) / 6) if spacing_mm else 0
        contour = smooth_contour(lesion, ripple_px)
        values = _of_contour(contour.real * column_mm + 1j * contour.imag * row_mm, max(row_mm, column_mm))
        measured |= Measured({name: float(values[name]) for name in names[1:]})
    if spacing_mm is None:
        return measured.without((feature.name for feature in SHAPE_FEATURES if feature.unit), NO_PIXEL_SIZE)
    return measured


def _of_contour(contour: np.ndarray, pixel: float) -> dict[str, float]:
    size = area(contour)
    perimeter = length(contour)
    hull = convex_hull(contour)
    diameter = abs(hull[:, None] - hull).max()
    width, height = np.ptp(contour.real), np.ptp(contour.imag)
    minor, major = _semi_axes(contour)
    ellipse = np.pi * (3 * (major + minor) - np.sqrt((3 * major + minor) * (major + 3 * minor)))  # Ramanujan
    even = evenly_spaced(contour, POINTS)
    depressions = _depressions(even, pixel)
    lobes = [area(lobe) for lobe in _lobes(even, depressions)]
    return {
        "perimeter": perimeter,
        "aspect_ratio": height / width,
        "axis_ratio": major / minor,
        "form_factor": 4 * np.pi * size / perimeter**2,
        "ellipse_circumference": ellipse / perimeter,
        "ellipse_difference": perimeter - ellipse,
        "protuberances": 2 * len(depressions),
        "area_perimeter": size / perimeter,
        "solidity": size / area(hull),
        "convexity": length(hull) / perimeter,
        "extent": size / (width * height),
        "roundness": 4 * size / (np.pi * diameter**2),
        "ellipse_skeleton": _skeleton_length(even, pixel) / ellipse,
        "circle_difference": perimeter - 2 * np.sqrt(np.pi * size),
        "lobulation": np.ptp(lobes) / np.mean(lobes),
    }


def _semi_axes(contour: np.ndarray) -> np.ndarray:
    """Of the ellipse with the same second moments: minor, major."""
    m = cv2.moments(np.column_stack([contour.real, contour.imag]).astype(np.float32))
    return 2 * np.sqrt(np.linalg.eigvalsh([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / m["m00"])


def _depressions(even: np.ndarray, pixel: float) -> list[int]:
    """The middle of each stretch over which the edge turns substantially outwards, against its way round."""
    reach = max(POINTS // 100, round(3 * pixel / length(even) * POINTS))
    chords = np.roll(even, -reach) - np.roll(even, reach)
    heading = np.unwrap(np.angle(np.tile(chords, 3))).tolist()  # the middle lap does not depend on the start
    # The heading only grows along a convex edge. A depression is a substantial fall, followed by a substantial rise.
    found = []
    highest = lowest = 0
    for index, angle in enumerate(heading):
        depressed = heading[highest] - heading[lowest] >= SUBSTANTIAL_TURN
        if depressed and angle - heading[lowest] >= SUBSTANTIAL_TURN:
            halfway = np.subtract(heading[highest : lowest + 1], (heading[highest] + heading[lowest]) / 2)
            found.append(highest + int(abs(halfway).argmin()))
            highest = lowest = index
        elif angle > heading[highest]:
            highest = lowest = index
        elif angle < heading[lowest]:
            lowest = index
    return [index - POINTS for index in found if POINTS <= index < 2 * POINTS]


def _lobes(even: np.ndarray, depressions: list[int]) -> list[np.ndarray]:
    """The edge from each depression to the next. With fewer than two, the lesion is its one lobe."""
    if len(depressions) < 2:
        return [even]
    return np.split(np.roll(even, -depressions[0]), np.subtract(depressions[1:], depressions[0]))


def _skeleton_length(even: np.ndarray, pixel: float) -> float:
    """The centres of the largest inscribed circles at the edge's points run along every branch twice."""
    inward = normals(even)
    chords = even - even[:, None]
    depth = (chords * inward.conj()[:, None]).real
    # The circle that touches the edge at one point and passes through another has this radius.
    radii = np.divide(abs(chords) ** 2, 2 * depth, out=np.full(depth.shape, np.inf), where=depth > 1e-6 * pixel)
    own = np.arange(POINTS)
    opposite = radii.argmin(axis=1)
    # A branch counts where the edge between the circle's two contacts is clearly longer than their chord.
    apart = abs(own - opposite)
    detour = np.minimum(apart, POINTS - apart) * length(even) / POINTS - abs(chords[own, opposite])
    kept = detour > max(0.5 * pixel, 0.002 * length(even))
    centres = even + inward * radii[own, opposite]
    return length(centres[kept]) / 2
