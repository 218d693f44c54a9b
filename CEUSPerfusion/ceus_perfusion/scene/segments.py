"""Masks as segments. One segmentation holds a study's ROIs, scribbles and outlines; a tag tells them apart."""

from enum import Enum
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk

from ..errors import InputError
from ..reading.cine import Pane
from ..reading.masks.drawings import FRAME_KEY
from ..writing.pictures import OUTLINE_COLOURS
from ..writing.report import colour_of
from . import nodes
from .nodes import Key, Kind
from .study import Study
from .volumes import array_of, fill_image, ijk_to_ras

type Colour = tuple[int, ...]  # red, green and blue, to 255

_ROLE_TAG = "CEUSPerfusion.Role"
_FRAME_ATTRIBUTE = "CEUSPerfusion.ReferenceFrame"
_LABELMAP = "Binary labelmap"


class Role(Enum):
    """A segment's name, and its colour. A segment without a tag is an ROI."""

    ROI = "ROI", ()
    REFERENCE = "reference", (255, 255, 255)
    INSIDE = "inside scribble", (60, 220, 90)
    OUTSIDE = "outside scribble", (240, 70, 70)
    BMODE = "B-mode outline", (255, 214, 64)
    CONTRAST = "contrast outline", (86, 200, 255)
    HOT_SPOT = "hot spot", (255, 80, 220)

    def __init__(self, title: str, colour: Colour) -> None:
        self.title = title
        self.colour = colour


class Segment(NamedTuple):
    node: Any  # its segmentation
    id: str

    @property
    def vtk(self) -> Any:
        """None once it is removed."""
        return self.node.GetSegmentation().GetSegment(self.id)

    @property
    def name(self) -> str:
        return self.vtk.GetName()

    @property
    def colour(self) -> Colour:
        return tuple(round(255 * part) for part in self.vtk.GetColor())

    @property
    def role(self) -> Role:
        tag = vtk.reference("")
        self.vtk.GetTag(_ROLE_TAG, tag)
        return Role.__members__.get(str(tag), Role.ROI)

    @property
    def is_visible(self) -> bool:
        display = self.node.GetDisplayNode()
        return display is None or display.GetSegmentVisibility(self.id)

    def set_visible(self, is_visible: bool) -> None:
        if display := self.node.GetDisplayNode():
            display.SetSegmentVisibility(self.id, is_visible)

    def set_colour(self, colour: Colour) -> None:
        self.vtk.SetColor(*np.divide(colour, 255))

    def remove(self) -> None:
        self.node.GetSegmentation().RemoveSegment(self.id)


def new_segmentation(study: Study) -> Any:
    """It becomes the study's. The one before is removed if nothing is drawn in it, and hidden otherwise."""
    earlier = study.get(nodes.SEGMENTATION)
    if earlier and not drawn_roles(study):
        study.discard(nodes.SEGMENTATION)
    elif earlier and earlier.GetDisplayNode():
        earlier.GetDisplayNode().SetVisibility(False)
    study.discard(nodes.B_MODE_SEGMENTATION)
    return _add_segmentation(study, nodes.SEGMENTATION, study.drawing_pane, "ROIs")


def _add_segmentation(study: Study, key: Key, pane: Pane, title: str) -> Any:
    name = study.scene.GenerateUniqueName(study.node_name(title))
    node = study.adopt(key, study.scene.AddNewNodeByClass(key.kind.node_class, name))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.8)
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    lay_on_pane(study, node, pane)
    return node


def lay_on_pane(study: Study, node: Any, pane: Pane) -> None:
    still = study.get(nodes.of_pane(Kind.STILL, study.cine.panes.index(pane)))
    node.SetReferenceImageGeometryParameterFromVolumeNode(still)
    node.SetAttribute(_FRAME_ATTRIBUTE, str(study.cine.reference_frame))
    for segment in segments_in(node):
        segment.vtk.SetTag(FRAME_KEY, str(study.cine.reference_frame))


def use_segmentation(study: Study, node: Any) -> None:
    """Make anyone's segmentation the study's. None leaves it as it is."""
    if node is None:
        return
    if not is_segmentation(node):
        raise InputError(f"The ROI is a {type(node).__name__}. Give a segmentation node, such as load_roi returns.")
    frame = node.GetAttribute(_FRAME_ATTRIBUTE)
    if frame not in (None, str(study.cine.reference_frame)):
        raise InputError(
            f"{node.GetName()} was drawn on frame {frame}, and the reference frame is {study.cine.reference_frame}. "
            f"Load the cine with reference_frame={frame}, or draw again."
        )
    if not any(mask_of(study, segment).any() for segment in segments_in(node)):
        raise InputError(f"{node.GetName()} is empty on this cine. Draw an ROI, or give none to map the whole pane.")
    if node is not study.get(nodes.SEGMENTATION):
        study.discard(nodes.B_MODE_SEGMENTATION)
        study.adopt(nodes.SEGMENTATION, node)


def is_segmentation(value: Any) -> bool:
    return isinstance(value, slicer.vtkMRMLSegmentationNode)


def segments_in(node: Any) -> list[Segment]:
    return [Segment(node, segment_id) for segment_id in node.GetSegmentation().GetSegmentIDs()]


def segments_of(study: Study, *roles: Role) -> list[Segment]:
    """Those of some roles, or else all."""
    segmentations = filter(None, map(study.get, (nodes.SEGMENTATION, nodes.B_MODE_SEGMENTATION)))
    found = [segment for node in segmentations for segment in segments_in(node)]
    return [segment for segment in found if not roles or segment.role in roles]


def pane_of(study: Study, role: Role) -> Pane:
    """The pane whose pixels such a segment is kept on."""
    b_mode = study.cine.b_mode
    if role is Role.BMODE and b_mode and not b_mode.is_twin_of(study.drawing_pane):
        return b_mode
    return study.drawing_pane


def mask_of(study: Study, segment: Segment, pane: Pane | None = None) -> np.ndarray:
    """The segment on a pane's pixels, wherever and at whatever resolution it was drawn."""
    pane = pane or pane_of(study, segment.role)
    mask = np.zeros(pane.shape, bool)
    labelmap = slicer.vtkOrientedImageData()
    segment.node.CreateBinaryLabelmapRepresentation()
    read_labelmap = slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation
    if not read_labelmap(segment.node, segment.id, labelmap, True) or labelmap.IsEmpty():
        return mask
    resampled = slicer.vtkOrientedImageData()
    resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
    if resample(labelmap, _labelmap(study, mask, pane), resampled) and not resampled.IsEmpty():
        first_and_last = np.reshape(resampled.GetExtent(), (3, 2))[mask.ndim - 1 :: -1]
        box = mask[tuple(slice(first, last + 1) for first, last in first_and_last)]
        # Saving packs segments that do not overlap into one layer, where only the label tells them apart.
        box[:] = array_of(resampled).reshape(box.shape) == segment.vtk.GetLabelValue()
    return mask


def named_segments(study: Study, role: Role) -> dict[str, Segment]:
    """By their names in tables, where two may not share one."""
    named: dict[str, Segment] = {}
    for segment in segments_of(study, role):
        name = segment.name
        if name in named:
            name = next(each for number in count(2) if (each := f"{segment.name}_{number}") not in named)
        named[name] = segment
    return named


def masks_of(study: Study, role: Role, pane: Pane | None = None) -> dict[str, np.ndarray]:
    """By name, without the empty ones."""
    masks = {name: mask_of(study, segment, pane) for name, segment in named_segments(study, role).items()}
    return {name: mask for name, mask in masks.items() if mask.any()}


def union_of(study: Study, role: Role, pane: Pane | None = None) -> np.ndarray | None:
    masks = masks_of(study, role, pane)
    return np.logical_or.reduce(list(masks.values())) if masks else None


def drawn_roles(study: Study) -> set[Role]:
    return {segment.role for segment in segments_of(study) if mask_of(study, segment).any()}


def put(study: Study, role: Role, mask: np.ndarray | None = None, name: str = "", segment_id: str = "") -> Segment:
    """Add an ROI, or set the one segment of another role. The mask is on ``pane_of`` the role; None is empty."""
    earlier = segments_of(study, role)
    if earlier and role is not Role.ROI:
        if mask is not None:
            overwrite(study, earlier[0], mask)
        return earlier[0]

    pane = pane_of(study, role)
    added = slicer.vtkSegment()
    added.SetName(name or (_new_roi_name(earlier) if role is Role.ROI else role.title))
    added.SetColor(*np.divide(role.colour or _new_roi_colour(earlier), 255))
    added.SetTag(_ROLE_TAG, role.name)
    added.SetTag(FRAME_KEY, str(study.cine.reference_frame))  # the command reads it from a saved .seg.nrrd
    # A labelmap of its own, so that segments overlap freely.
    added.AddRepresentation(_LABELMAP, _labelmap(study, np.zeros(pane.shape, bool) if mask is None else mask, pane))
    node = _segmentation_for(study, pane)
    if not node.GetSegmentation().AddSegment(added, segment_id):
        raise RuntimeError(f"Slicer could not add a segment to {node.GetName()}.")
    segment = Segment(node, node.GetSegmentation().GetSegmentIdBySegment(added))
    if display := node.GetDisplayNode():  # a region must not hide what it encloses
        is_scribble = role in (Role.INSIDE, Role.OUTSIDE)
        display.SetSegmentVisibility2DFill(segment.id, is_scribble)
        display.SetSegmentVisibility2DOutline(segment.id, not is_scribble)
    return segment


def overwrite(study: Study, segment: Segment, mask: np.ndarray) -> None:
    labelmap = _labelmap(study, mask, pane_of(study, segment.role))
    segmentation = segment.node.GetSegmentation()
    segmentation.SeparateSegmentLabelmap(segment.id)
    segment.vtk.SetLabelValue(1)
    segment.vtk.GetRepresentation(_LABELMAP).DeepCopy(labelmap)
    segment.vtk.GetRepresentation(_LABELMAP).Modified()
    segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified, segment.id)


def remove(study: Study, *roles: Role) -> None:
    """The segments of some roles, or else all."""
    for segment in segments_of(study, *roles):
        segment.remove()


def _segmentation_for(study: Study, pane: Pane) -> Any:
    """Saving resamples a segmentation to one grid, so a pane with other pixels has a segmentation of its own."""
    if pane == study.drawing_pane:
        return study.get(nodes.SEGMENTATION) or new_segmentation(study)
    key = nodes.B_MODE_SEGMENTATION
    return study.get(key) or _add_segmentation(study, key, pane, Role.BMODE.title)


def _new_roi_name(rois: list[Segment]) -> str:
    taken = {roi.name for roi in rois}
    return next(name for number in count(len(rois) + 1) if (name := f"{Role.ROI.title} {number}") not in taken)


def _new_roi_colour(rois: list[Segment]) -> Colour:
    """The first of the palette that the fewest ROIs have."""
    taken = [roi.colour for roi in rois]
    palette = [OUTLINE_COLOURS[colour_of("", index)] for index in range(len(rois) + 1)]
    return min(palette, key=taken.count)


def _labelmap(study: Study, mask: np.ndarray, pane: Pane) -> Any:
    labelmap = fill_image(slicer.vtkOrientedImageData(), mask.astype(np.uint8))
    labelmap.SetImageToWorldMatrix(ijk_to_ras(study.cine, pane))
    return labelmap
