"""The nodes that a study may have. Users name one by its role, such as "map ttp"; the code by a key from here."""

from enum import Enum
from typing import NamedTuple
from urllib.parse import quote

_PROBABILITY = "probability_"


class Kind(Enum):
    """The first word of a role, the node's class, and whether Slicer's lists hide it."""

    STILL = "still", "vtkMRMLScalarVolumeNode", False  # a pane of the reference frame
    SEQUENCE = "sequence", "vtkMRMLSequenceNode", False  # a pane's frames
    PLAYBACK = "playback", "vtkMRMLScalarVolumeNode", False  # a pane of the frame that is shown
    BROWSER = "browser", "vtkMRMLSequenceBrowserNode", False
    SCREEN = "screen", "vtkMRMLScalarVolumeNode", True
    SEGMENTATION = "segmentation", "vtkMRMLSegmentationNode", False
    DISPLACEMENTS = "displacements", "vtkMRMLScalarVolumeNode", True
    CORRECTION = "correction", "vtkMRMLTransformNode", True
    MAP = "map", "vtkMRMLScalarVolumeNode", False
    DECIBELS = "decibels", "vtkMRMLScalarVolumeNode", True  # a map of echo power, as the panel shows it
    TABLE = "table", "vtkMRMLTableNode", False
    CHART = "chart", "vtkMRMLPlotChartNode", False
    LINE_POINTS = "line", "vtkMRMLTableNode", True
    LINE_SERIES = "line", "vtkMRMLPlotSeriesNode", False

    def __init__(self, word: str, node_class: str, is_hidden: bool) -> None:
        self.word = word
        self.node_class = node_class
        self.is_hidden = is_hidden


class Key(NamedTuple):
    kind: Kind
    name: str = ""

    @property
    def role(self) -> str:
        return f"{self.kind.word} {self.name}".strip()


def of_pane(kind: Kind, index: int) -> Key:
    return Key(kind, str(index))


def of_map(marker: str) -> Key:
    return Key(Kind.MAP, marker)


def of_probability(label: str) -> Key:
    """The map of a class, whose name is the user's. MRML takes only some characters in a role."""
    return MALIGNANCY_MAP if label == "malignant" else of_map(_PROBABILITY + quote(label, safe="").replace("%", "_"))


def is_probability(key: Key) -> bool:
    return key == MALIGNANCY_MAP or key.name.startswith(_PROBABILITY)


BROWSER = Key(Kind.BROWSER)
SCREEN = Key(Kind.SCREEN)  # the scanned area, and the marks over it
SEGMENTATION = Key(Kind.SEGMENTATION)
B_MODE_SEGMENTATION = Key(Kind.SEGMENTATION, "b-mode")  # only where the panes' pixels differ
DISPLACEMENTS = Key(Kind.DISPLACEMENTS)
CORRECTION = Key(Kind.CORRECTION)

MALIGNANCY_MAP = of_map("malignancy")

CURVES_TABLE = Key(Kind.TABLE, "curves")
MARKERS_TABLE = Key(Kind.TABLE, "markers")
RESULTS_TABLE = Key(Kind.TABLE, "results")  # the markers, turned for reading
HETEROGENEITY_TABLE = Key(Kind.TABLE, "heterogeneity")
RIM_CORE_TABLE = Key(Kind.TABLE, "rim and core")
MODELS_TABLE = Key(Kind.TABLE, "models")
MOTION_TABLE = Key(Kind.TABLE, "motion")
FEATURES_TABLE = Key(Kind.TABLE, "features")
SCORE_TABLE = Key(Kind.TABLE, "score")

CURVES_CHART = Key(Kind.CHART, "curves")
MOTION_CHART = Key(Kind.CHART, "motion")
HOT_SPOT_CHART = Key(Kind.CHART, "hot spot")
