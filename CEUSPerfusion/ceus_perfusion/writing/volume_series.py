"""A simulated series of volumes as 4D NRRD files, written one volume at a time."""

from pathlib import Path

from .. import SIMULATOR
from ..progress import Progress, silent
from ..simulation.volume_phantom import VolumePhantom


def write_volume_series(phantom: VolumePhantom, contrast: Path, b_mode: Path, progress: Progress = silent) -> None:
    """pynrrd writes only whole arrays, so the header is written here."""
    *directions, origin = ("({},{},{})".format(*column) for column in phantom.grid.affine[:3].T)
    slices, rows, columns = phantom.shape
    fields = [
        "NRRD0005",
        "type: uint8",
        "dimension: 4",
        "space: left-posterior-superior",
        f"sizes: {columns} {rows} {slices} {phantom.frames}",
        f"space directions: {' '.join(directions)} none",
        "kinds: domain domain domain list",
        'labels: "" "" "" "time"',
        'units: "" "" "" "s"',
        "encoding: raw",
        f"space origin: {origin}",
        "axis 3 index type:=numeric",
        f"axis 3 index values:={' '.join(f'{time_s:.6f}' for time_s in phantom.times_s)}",
        f"Manufacturer:={SIMULATOR}",
    ]
    header = "\n".join([*fields, "", ""]).encode()
    with contrast.open("wb") as contrast_file, b_mode.open("wb") as b_mode_file:
        files = (contrast_file, b_mode_file)
        for file in files:
            file.write(header)
        for frame in range(phantom.frames):
            progress("Simulating", frame / phantom.frames)
            for file, volume in zip(files, phantom.volumes(frame), strict=True):
                file.write(volume.tobytes())
