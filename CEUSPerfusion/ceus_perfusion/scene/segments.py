"""Masks as segments. One segmentation holds a study's ROIs, scribbles and outlines; a tag tells them apart."""

from enum import Enum
from typing import Any

import numpy as np
import slicer
import vtk

from ..errors import InputError
from ..reading.cine import Pane
from ..writing.pictures import OUTLINE_COLOURS
from ..writing.report import colour_of
from .study import Study
from .volumes import array_of, fill_image, ijk_to_ras

_TAG, _FRAME = "CEUSPerfusion.Role", "CEUSPerfusion.ReferenceFrame"
_LABELMAP = "Binary labelmap"


class Role(Enum):
    """A segment's name, and its colour. A segment without a tag is an ROI."""

    ROI = "ROI", None
    REFERENCE = "reference", (255, 255, 255)
    INSIDE = "inside scribble", (60, 220, 90)
    OUTSIDE = "outside scribble", (240, 70, 70)
    BMODE = "B-mode outline", (255, 214, 64)
    CONTRAST = "contrast outline", (86, 200, 255)
    HOT_SPOT = "hot spot", (255, 80, 220)


def new_segmentation(study: Study) -> Any:
    """It becomes the study's. The one before is removed if nothing is drawn in it, and hidden otherwise."""
    if (earlier := study.get("segmentation")) and not checksums(study):
        study.discard("segmentation")
    elif earlier and earlier.GetDisplayNode():
        earlier.GetDisplayNode().SetVisibility(False)
    node = study.scene.AddNewNodeByClass(
        "vtkMRMLSegmentationNode", study.scene.GenerateUniqueName(f"{study.name} ROIs")
    )
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.8)
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    study.adopt("segmentation", node)
    lay_on_cine(study)
    return node


def lay_on_cine(study: Study) -> None:
    node = study.get("segmentation")
    node.SetReferenceImageGeometryParameterFromVolumeNode(drawing_volume(study))
    node.SetAttribute(_FRAME, str(study.cine.reference_frame))


def use_segmentation(study: Study, node: Any) -> None:
    if node is None:
        return
    if not (hasattr(node, "IsA") and node.IsA("vtkMRMLSegmentationNode")):
        raise InputError(f"The ROI is a {type(node).__name__}. Give a segmentation node, such as load_roi returns.")
    if (frame := node.GetAttribute(_FRAME)) not in (None, str(study.cine.reference_frame)):
        raise InputError(
            f"{node.GetName()} was drawn on frame {frame}, and the reference frame is {study.cine.reference_frame}. "
            f"Load the cine with reference_frame={frame}, or draw again."
        )
    if not any(masks_of(study, role, node=node) for role in Role):
        raise InputError(f"{node.GetName()} is empty on this cine. Draw an ROI, or give none to map the whole pane.")
    if node is not study.get("segmentation"):
        study.adopt("segmentation", node)


def drawing_pane(study: Study) -> Pane:
    return next((pane for pane in study.cine.panes if pane.role == "contrast"), study.cine.panes[0])


def drawing_volume(study: Study) -> Any:
    return study.get(f"still {study.cine.panes.index(drawing_pane(study))}")


def ids_of(node: Any, role: Role) -> list[str]:
    if node is None:
        return []
    return [each for each in node.GetSegmentation().GetSegmentIDs() if role_of(node, each) is role]


def role_of(node: Any, segment_id: str) -> Role:
    tag = vtk.reference("")
    node.GetSegmentation().GetSegment(segment_id).GetTag(_TAG, tag)
    return Role.__members__.get(str(tag), Role.ROI)


def mask_of(study: Study, node: Any, segment_id: str, pane: Pane | None = None) -> np.ndarray:
    """The segment on a pane's pixels, wherever and at whatever resolution it was drawn."""
    pane = pane or drawing_pane(study)
    labelmap, resampled = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    node.CreateBinaryLabelmapRepresentation()
    found = slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(
        node, segment_id, labelmap, True
    )
    mask, grid = np.zeros(pane.shape, np.uint8), _labelmap(study, np.zeros(pane.shape, bool), pane)
    resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
    if found and not labelmap.IsEmpty() and resample(labelmap, grid, resampled) and not resampled.IsEmpty():
        left, right, top, bottom = resampled.GetExtent()[:4]
        # Saving packs segments that do not overlap into one layer, where only the label tells them apart.
        label = node.GetSegmentation().GetSegment(segment_id).GetLabelValue()
        mask[top : bottom + 1, left : right + 1] = array_of(resampled) == label
    return mask.astype(bool)


def masks_of(study: Study, role: Role, pane: Pane | None = None, node: Any = None) -> dict[str, np.ndarray]:
    """By name, without the empty ones."""
    node, masks = node or study.get("segmentation"), dict[str, np.ndarray]()
    for segment_id in ids_of(node, role):
        name = wanted = node.GetSegmentation().GetSegment(segment_id).GetName()
        if (mask := mask_of(study, node, segment_id, pane)).any():
            while name in masks:
                name = f"{wanted}_{len(masks) + 1}" if name == wanted else f"{name}_"
            masks[name] = mask
    return masks


def union_of(study: Study, role: Role, pane: Pane | None = None) -> np.ndarray | None:
    masks = masks_of(study, role, pane)
    return np.logical_or.reduce(list(masks.values())) if masks else None


def checksums(study: Study) -> dict[Role, int]:
    """Of the names and pixels of each role that is drawn."""
    drawn = {role: masks_of(study, role) for role in Role}
    return {
        role: hash(tuple((name, mask.tobytes()) for name, mask in masks.items()))
        for role, masks in drawn.items()
        if masks
    }


def put(
    study: Study, role: Role, mask: np.ndarray | None = None, pane: Pane | None = None, name: str | None = None
) -> str:
    """Add an ROI, or set the one segment of another role. Without a mask it is empty, to be drawn."""
    node = study.get("segmentation") or new_segmentation(study)
    segmentation, (title, colour) = node.GetSegmentation(), role.value
    earlier = ids_of(node, role)
    if role is Role.ROI:
        title, colour = name or f"{title} {len(earlier) + 1}", OUTLINE_COLOURS[colour_of("", len(earlier))]
    elif earlier:
        if mask is not None:
            overwrite(study, earlier[0], mask, pane)
        return earlier[0]
    pane = pane or drawing_pane(study)
    segment = slicer.vtkSegment()
    segment.SetName(title)
    segment.SetColor(*np.divide(colour, 255))
    segment.SetTag(_TAG, role.name)
    # A labelmap of its own, so that segments overlap freely.
    segment.AddRepresentation(_LABELMAP, _labelmap(study, np.zeros(pane.shape, bool) if mask is None else mask, pane))
    if not segmentation.AddSegment(segment):
        raise RuntimeError(f"Slicer could not add a segment to {node.GetName()}.")
    segment_id, is_stroke = segmentation.GetSegmentIdBySegment(segment), role in (Role.INSIDE, Role.OUTSIDE)
    if display := node.GetDisplayNode():  # a region must not hide what it encloses
        display.SetSegmentVisibility2DFill(segment_id, is_stroke)
        display.SetSegmentVisibility2DOutline(segment_id, not is_stroke)
    return segment_id


def overwrite(study: Study, segment_id: str, mask: np.ndarray, pane: Pane | None = None) -> None:
    segmentation = study.get("segmentation").GetSegmentation()
    segmentation.SeparateSegmentLabelmap(segment_id)
    segment = segmentation.GetSegment(segment_id)
    segment.SetLabelValue(1)
    segment.GetRepresentation(_LABELMAP).DeepCopy(_labelmap(study, mask, pane or drawing_pane(study)))
    segment.GetRepresentation(_LABELMAP).Modified()
    segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified, segment_id)


def remove(study: Study, *roles: Role) -> None:
    node = study.get("segmentation")
    for segment_id in [each for role in roles for each in ids_of(node, role)]:
        node.GetSegmentation().RemoveSegment(segment_id)


def _labelmap(study: Study, mask: np.ndarray, pane: Pane) -> Any:
    labelmap = fill_image(slicer.vtkOrientedImageData(), mask.astype(np.uint8))
    labelmap.SetImageToWorldMatrix(ijk_to_ras(study.cine, pane))
    return labelmap
