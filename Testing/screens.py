"""Scanner screens of many layouts, drawn apart from the simulator, with the truth of every pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from ceus_perfusion.reading import ArrayFrames, Box, describe_cine
from ceus_perfusion.settings import DEFAULTS

AMBER = (255 * np.linspace(0, 1, 256)[:, None] ** [0.6, 1.2, 2.4]).round().astype(np.uint8)
GREY = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)


@dataclass
class Screen:
    side: str = "right"  # of the contrast pane; whole for a single pane
    shape: tuple[int, int] = (150, 180)
    gap: int = 12
    margins: tuple[int, int, int, int] = (56, 40, 30, 70)  # top, bottom, left, right
    fan: bool = False
    tinted: bool = False
    noise: float = 6.0
    baseline: float = 12.0
    lesion_only: bool = False
    enhances: bool = True
    breathing_px: float = 2.0
    background: int = 0
    banner: bool = False
    bold: bool = False
    text: bool = True
    calipers: bool = False
    quality: int = 0  # of JPEG; 0 for none
    bubbles: float = 0.0  # for each pixel at the peak. They take the place of a smooth enhancement
    bubble_px: float = 1.2
    count: int = 16
    seed: int = 0

    def __post_init__(self):
        (rows, columns), (top, bottom, left, right) = self.shape, self.margins
        down = (rows + self.gap) * (self.side in ("top", "bottom"))
        across = (columns + self.gap) * (self.side in ("left", "right"))
        boxes = [Box(left, top, columns, rows), Box(left + across, top + down, columns, rows)]
        self.contrast, self.b_mode = boxes if self.side in ("left", "top") else boxes[::-1]
        self.boxes = boxes[: 1 if self.side == "whole" else 2]
        self.size = (top + down + rows + bottom, left + across + columns + right)
        y, x = np.indices(self.shape)
        self.lesion = np.hypot(y - rows / 2, x - columns / 2) < min(self.shape) / 5
        y, x = y + 0.3 * rows, x - (columns - 1) / 2
        self.sector = (abs(x) < 0.5 * y) & (abs(np.hypot(x, y) - 0.82 * rows) < 0.47 * rows) | (not self.fan)
        self.tissue, self.writing, self.marks = np.zeros((3, *self.size), bool)
        for box in self.boxes:
            box.crop(self.tissue)[:] = self.sector
        self._random = np.random.default_rng(self.seed)
        self._anatomy = 90 + 22 * self._field(1) + 18 * self._field(6) - 40 * self.lesion
        self.frames = np.array([self._frame(index) for index in range(self.count)])

    def cine(self, **settings):
        return describe_cine(ArrayFrames(self.frames), DEFAULTS.updated(**settings))

    def _field(self, sigma_px):
        field = cv2.GaussianBlur(self._random.normal(size=self.shape), (0, 0), 1.5 * sigma_px, sigmaY=sigma_px)
        return field / field.std()

    def _strewn(self, density):
        """Single bubbles on black, over 30 dB."""
        powers = (self._random.random(self.shape) < density) * self._random.exponential(300, self.shape)
        echo = cv2.GaussianBlur(powers, (0, 0), self.bubble_px) * 2 * np.pi * self.bubble_px**2
        return 255 / 30 * 10 * np.log10(np.maximum(echo, 1))

    def _frame(self, index):
        frame, phase = np.full((*self.size, 3), self.background, np.uint8), 6 * max(index / self.count - 0.15, 0)
        bolus = phase * np.exp(1 - phase) if self.enhances else 0.5
        contrast = self.baseline + bolus * (110 * self.lesion + 50 * (not self.lesion_only))
        if self.bubbles:
            contrast = self._strewn(self.bubbles * bolus * (1 + 3 * self.lesion))
        b_mode = np.roll(self._anatomy, round(self.breathing_px * np.sin(index)), axis=0)
        for box, grey, palette in (
            (self.b_mode, b_mode, GREY),
            (self.contrast, contrast, AMBER if self.tinted else GREY),
        ):
            grey = grey + self.noise * np.minimum(grey / 10, 1) * self._field(0.8)
            box.crop(frame)[self.sector] = palette[grey.clip(0, 255).astype(np.uint8)[self.sector]]
        ink, marks = np.zeros((2, *self.size), np.uint8)
        if self.banner:
            frame[: self.margins[0]] = 40, 60, 100
        if self.text:
            style = cv2.FONT_HERSHEY_SIMPLEX, 0.9 if self.bold else 0.45, 255, 3 if self.bold else 1, cv2.LINE_AA
            cv2.putText(ink, "DOE JANE 1961", (self.margins[2], self.margins[0] - 6), *style)
            cv2.putText(ink, f"{index * 7 // 60}{index * 7 % 60:02}:{index % 10}", (40, self.size[0] - 8), *style)
            if self.fan:
                cv2.putText(ink, "ID7", (self.contrast.x, self.contrast.y + 12), style[0], 0.4, 255)
            frame[self.margins[0] :][:128, -24:-12] = (AMBER if self.tinted else GREY)[255::-2, None]
        for box in self.boxes if self.calipers else ():
            cv2.drawMarker(marks, (box.x + box.width // 2, box.y + box.height // 2), 255, markerSize=15)
        self.writing |= ink > 100
        self.marks |= marks > 0
        frame = np.maximum(frame, np.maximum(ink, marks)[..., None])
        if self.quality:
            frame = cv2.imdecode(cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1], 1)
            frame = frame[..., ::-1]
        return frame


def random_screen(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    text = pick(True, True, False)
    return Screen(
        side=pick("left", "right", "top", "bottom", "whole"),
        shape=pick((150, 180), (200, 160), (131, 171)),
        gap=pick(0, 3, 12, 40),
        margins=pick((56, 40, 30, 70), (45, 45, 50, 50)) if text else pick((0, 0, 0, 0), (20, 20, 10, 10)),
        fan=pick(False, True),
        tinted=pick(False, True),
        noise=pick(0, 3, 10),
        baseline=pick(0, 5, 20),
        lesion_only=pick(False, False, True),
        breathing_px=pick(0, 3),
        background=pick(0, 0, 0, 28) if text else 0,
        banner=text and pick(False, True),
        bold=pick(False, True),
        text=text,
        calipers=pick(False, True),
        quality=pick(0, 90, 70),
        seed=seed,
    )
