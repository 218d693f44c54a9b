"""``info``: what was found in a cine, and where each fact came from."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from ..reading.cine import Cine


def cine_facts(cine: Cine) -> dict[str, Any]:
    return {
        "frames": cine.frames.count,
        "times_s": None if cine.times_s is None else cine.times_s.round(6).tolist(),
        "panes": [
            {name: getattr(pane, name) for name in ("role", "x", "y", "width", "height", "spacing_mm")}
            for pane in cine.panes
        ],
        "reference_frame": cine.reference_frame,
        "sources": dict(cine.sources),
        "warnings": list(cine.warnings),
    }


def cine_in_words(cine: Cine, sources: bool = True) -> dict[str, str]:
    times_s, words = (
        cine.times_s,
        {"Frames": f"{cine.frames.count} of {cine.frames.shape[1]} x {cine.frames.shape[0]} px"},
    )
    if times_s is not None and len(times_s) > 1:
        rate = (len(times_s) - 1) / (times_s[-1] - times_s[0])
        words["Times"] = f"{times_s[0]:.4g} to {times_s[-1]:.4g} s, {rate:.3g} frames/s"
    elif not cine.is_still:
        words["Times"] = "unknown"
    words["Panes"] = "; ".join("{} at {},{},{},{}".format(pane.role, *pane.bounds) for pane in cine.panes)
    sizes = ("{:.4g} x {:.4g} mm".format(*pane.spacing_mm) if pane.spacing_mm else "unknown" for pane in cine.panes)
    words |= {"Pixel size": "; ".join(dict.fromkeys(sizes)), "Reference frame": str(cine.reference_frame)}
    for key, title in (
        ("times", "Times"),
        ("panes", "Panes"),
        ("spacing", "Pixel size"),
        ("reference_frame", "Reference frame"),
    ):
        if sources and cine.sources.get(key) and words.get(title, "unknown") != "unknown":
            words[title] += f" ({cine.sources[key]})"
    return words


def save_reference(cine: Cine, path: Path) -> None:
    """The reference frame to draw on, blank outside the scanned area. It records which frame it is."""
    from PIL import Image, PngImagePlugin

    from ..reading.masks.drawings import FRAME_KEY
    from ..reading.masks.rois import recorded_frame
    from ..writing.images import write_image

    if path.suffix.lower() not in (".png", ".nrrd"):
        raise InputError(f"{path} is neither a .png nor a .nrrd file. Give one of those.")
    if path.exists() and recorded_frame(path) is None:
        raise InputError(f"{path} exists and was not written by us. Move it, or choose another name.")
    try:
        if path.suffix.lower() == ".nrrd":
            write_image(
                path, cine.grey(cine.reference_frame) * cine.scanned, cine.panes[0].spacing_mm, cine.reference_frame
            )
        else:
            notes = PngImagePlugin.PngInfo()
            notes.add_text(FRAME_KEY, str(cine.reference_frame))
            Image.fromarray(cine.frames.colour(cine.reference_frame) * cine.scanned[..., None]).save(
                path, pnginfo=notes
            )
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None
