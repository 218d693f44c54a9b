"""Series of volumes, as other programs write them."""

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from scanner_files import write_dicom


def itk_image(volume, grid):
    image = sitk.GetImageFromArray(volume)
    image.SetSpacing(grid.steps[::-1])
    image.SetDirection((grid.affine[:3, :3] / grid.steps[::-1]).ravel())
    image.SetOrigin(grid.affine[:3, 3])
    return image


def write_itk(path, volumes, grid, step_s=0.5):
    """One volume, or a series."""
    if volumes.ndim == 3:
        sitk.WriteImage(itk_image(volumes, grid), path)
    else:
        sitk.WriteImage(sitk.JoinSeries([itk_image(volume, grid) for volume in volumes], 0.0, step_s), path)
    return path


def itk_affine(image):
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return affine


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return [dataset]


def write_enhanced(path, volumes, grid, times_s, order=None, **elements):
    """``order`` lists the volume and the slice of each of the file's frames."""
    order = list(np.ndindex(volumes.shape[:2])) if order is None else order
    groups = [
        item(
            TemporalPositionSequence=item(TemporalPositionTimeOffset=float(times_s[volume])),
            PlanePositionVolumeSequence=item(ImagePositionVolume=(grid.affine @ [0, 0, depth, 1])[:3].tolist()),
        )[0]
        for volume, depth in order
    ]
    directions = (grid.affine[:3, :2] / grid.steps[:0:-1]).T.ravel().tolist()
    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=[round(step, 6) for step in grid.steps[1:]]),
        PlaneOrientationVolumeSequence=item(ImageOrientationVolume=directions),
    )
    return write_dicom(
        path,
        np.array([volumes[place] for place in order]),
        FrameTime=None,
        SOPClassUID="1.2.840.10008.5.1.4.1.1.6.2",
        PerFrameFunctionalGroupsSequence=groups,
        SharedFunctionalGroupsSequence=shared,
        **elements,
    )
