"""One scan written in every encoding that a scanner might choose."""

import io
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pydicom
import SimpleITK
from PIL import Image
from pydicom import Dataset, FileMetaDataset, encaps, uid
from pydicom.pixels import convert_color_space
from screens import AMBER

EXACT = ("rgb", "planar", "big-endian", "implicit", "deflated", "no-preamble", "rle", "jpeg-ls", "jpeg-2000",
         "jpeg-lossless", "palette-8", "palette-16", "palette-big-endian", "palette-segmented", "palette-rle-16",
         "palette-jpeg-16")  # fmt: skip
LOSSY = ("ybr", "ybr-422", "jpeg", "jpeg-fragmented", "jpeg-rgb-called-ybr", "jpeg-ybr-called-rgb", "jpeg-bare-rgb",
         "mpeg")  # fmt: skip


def greys(cine):
    return np.array(list(cine.frames.stream(range(cine.frames.count))))


def region(box, spacing_cm=(0.02, 0.02), spatial_format=1, data_type=1, units=3):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = spatial_format, data_type
    item.RegionLocationMinX0, item.RegionLocationMaxX1 = box.x, box.x + box.width - 1
    item.RegionLocationMinY0, item.RegionLocationMaxY1 = box.y, box.y + box.height - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaY, item.PhysicalDeltaX = spacing_cm
    return item


def encoded(frame, kind="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, kind, **({"quality": 95} if kind == "JPEG" else {}) | options)
    return file.getvalue()


def write_video(path, frames, codec="mp4v", fps=10):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*codec), fps, frames.shape[2:0:-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def write_frames(folder, frames, pattern="frame{}.png"):
    folder.mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / pattern.format(index))
    return folder


def _lossless_jpeg(frame):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.dcm")
        SimpleITK.WriteImage(
            SimpleITK.GetImageFromArray(frame, isVector=frame.ndim == 3), path, True, compressor="JPEG"
        )
        return next(encaps.generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=1))


def _bare_rgb(frame):
    """No Adobe marker, and components numbered as if they were Y, Cb and Cr."""
    data = encoded(frame, keep_rgb=True)
    start = data.index(b"\xff\xee")
    data = (data[:start] + data[start + 16 :]).replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0", 1)
    return data.replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0", 1)


def _as_palette(dataset, frames, encoding):
    """The amber ramp in order, then the frames' other colours."""
    weights = [65536, 256, 1]
    packed, amber = frames.astype(int) @ weights, AMBER.astype(int) @ weights
    colours = np.r_[amber, np.setdiff1d(packed, amber)]
    if not encoding.endswith("16"):
        colours = np.unique(packed)
        assert len(colours) <= 256
    order = np.argsort(colours, kind="stable")
    indices = order[np.searchsorted(colours[order], packed)].astype("u2" if encoding.endswith("16") else "u1")
    colours = np.pad(colours, (0, max(256 - len(colours), 0)))
    for name, weight in zip(("Red", "Green", "Blue"), weights, strict=True):
        table = colours // weight % 256 * (1 if encoding == "palette-8" else 256)
        table = np.r_[0, len(table), table] if "segmented" in encoding else table
        data = table.astype("u1" if encoding == "palette-8" else ">u2" if "big" in encoding else "<u2").tobytes()
        descriptor = [len(colours), 0, 8 if encoding == "palette-8" else 16]
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", descriptor)
        dataset.add_new(f"{'Segmented' * ('segmented' in encoding)}{name}PaletteColorLookupTableData", "OW", data)
    return indices


def write_dicom(path, frames, encoding="rgb", **elements):
    """``frames`` are RGB or grey. An element given as None is left out."""
    dataset = Dataset()
    dataset.file_meta = meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.UltrasoundMultiFrameImageStorage, uid.generate_uid()
    colours = "RGB" if frames.ndim == 4 else "MONOCHROME2"
    if encoding.startswith("palette"):
        frames, colours = _as_palette(dataset, frames, encoding), "PALETTE COLOR"
    dataset.NumberOfFrames, dataset.Rows, dataset.Columns = frames.shape[:3]
    dataset.BitsAllocated = dataset.BitsStored = 8 * frames.itemsize
    dataset.HighBit, dataset.PixelRepresentation = dataset.BitsStored - 1, 0
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 3 if frames.ndim == 4 else 1, colours
    dataset.PlanarConfiguration = int(encoding == "planar")
    meta.TransferSyntaxUID = {
        "implicit": uid.ImplicitVRLittleEndian,
        "no-preamble": uid.ImplicitVRLittleEndian,
        "deflated": uid.DeflatedExplicitVRLittleEndian,
    }.get(encoding, uid.ExplicitVRBigEndian if "big" in encoding else uid.ExplicitVRLittleEndian)
    _add_pixels(dataset, frames, encoding, path)
    elements = {"Modality": "US", "PatientName": "DOE^JANE", "PatientID": "P4711", "FrameTime": 500} | elements
    dataset.update({name: value for name, value in elements.items() if value is not None})
    if encoding == "no-preamble":
        del dataset.file_meta
        dataset.save_as(path, implicit_vr=True)
    else:
        pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def _add_pixels(dataset, frames, encoding, path):
    compressors = {
        "jpeg": (uid.JPEGBaseline8Bit, "YBR_FULL_422", encoded),
        "jpeg-fragmented": (uid.JPEGBaseline8Bit, "YBR_FULL_422", encoded),
        "jpeg-rgb-called-ybr": (uid.JPEGBaseline8Bit, "YBR_FULL_422", lambda frame: encoded(frame, keep_rgb=True)),
        "jpeg-ybr-called-rgb": (uid.JPEGBaseline8Bit, "RGB", encoded),
        "jpeg-bare-rgb": (uid.JPEGBaseline8Bit, "RGB", _bare_rgb),
        "jpeg-2000": (uid.JPEG2000Lossless, "YBR_RCT", lambda frame: encoded(frame, "JPEG2000", no_jp2=True, mct=1)),
        "jpeg-lossless": (uid.JPEGLosslessSV1, "RGB", _lossless_jpeg),
        "palette-jpeg-16": (uid.JPEGLosslessSV1, "PALETTE COLOR", _lossless_jpeg),
    }
    if encoding in compressors:
        dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation, compress = compressors[encoding]
        pieces = 3 if "fragmented" in encoding else 1
        dataset.add_new("PixelData", "OB", encaps.encapsulate(list(map(compress, frames)), pieces, has_bot=pieces == 1))
    elif encoding == "mpeg":
        dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = uid.MPEG4HP41, "YBR_PARTIAL_420"
        video = write_video(path.with_suffix(".mp4"), frames)
        dataset.add_new("PixelData", "OB", encaps.encapsulate([video.read_bytes()], 2, has_bot=False))
        video.unlink()
    elif "rle" in encoding or encoding == "jpeg-ls":
        dataset.compress(uid.RLELossless if "rle" in encoding else uid.JPEGLSLossless, frames)
    else:
        if encoding.startswith("ybr"):
            frames, dataset.PhotometricInterpretation = convert_color_space(frames, "RGB", "YBR_FULL"), "YBR_FULL"
        if encoding == "ybr-422":
            frames, dataset.PhotometricInterpretation = frames.reshape(-1, 6)[:, [0, 3, 1, 2]], "YBR_FULL_422"
        data = (np.moveaxis(frames, 3, 1) if encoding == "planar" else frames).tobytes()
        if encoding == "palette-big-endian":  # as words, each pair of bytes is swapped
            data = np.frombuffer(data, "u2").byteswap().tobytes()
        dataset.add_new("PixelData", "OW" if encoding.startswith("palette") else "OB", data)
