"""A series as a scanner leaves it: clips of one injection among stills."""

import pydicom
from pydicom import encaps, uid

from ceus_perfusion.simulation import Phantom, Scanner


def write_series(folder, starts=("120000", "120130")):
    """A clip of 20 frames for each start, then three stills. Returns the clips' paths."""
    folder.mkdir()
    whole = Scanner(Phantom(frames=60, fps=1, shape=(80, 80), spacing_mm=0.4)).write_dicom(folder / "whole.dcm")
    dataset = pydicom.dcmread(whole)
    whole.unlink()
    frames = list(encaps.generate_frames(dataset.PixelData, number_of_frames=60))

    def write(number, some_frames):
        dataset.InstanceNumber = number
        dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[str(number)])
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        dataset.NumberOfFrames = len(some_frames)
        dataset.PixelData = encaps.encapsulate(some_frames)
        dataset.save_as(folder / f"{number}.dcm")
        return str(folder / f"{number}.dcm")

    clips = []
    for index, start in enumerate(starts):
        dataset.AcquisitionDateTime = f"20000101{start}"
        clips.append(write(index + 1, frames[20 * index : 20 * (index + 1)]))
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = uid.UltrasoundImageStorage
    for index in range(3):
        write(10 + index, frames[index : index + 1])
    return clips
