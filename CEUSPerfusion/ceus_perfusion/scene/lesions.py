"""The logic's methods for outlining and measuring a lesion."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..reading import Pane
from ..workflows import lesion
from ..workflows.outlining import outline_in, read_outline
from ..writing import lesion_folder as lesion_output
from . import charts, segments
from .perfusion import Perfusion
from .segments import Role
from .steps import Steps, steps_of, stepwise
from .study import Study

_OUTLINES = {"bmode": Role.BMODE, "contrast": Role.CONTRAST}


class Lesions(Perfusion):
    @stepwise
    def outline_lesion(self, study: Study, **settings: Any) -> Steps[Any]:
        """From the two scribbles, an outline in each pane: segments that can be corrected before measuring."""
        given, analysis = (yield from steps_of(self.configure, study, **settings)), study.analysis
        panes = lesion.lesion_panes(study.cine)

        def scribble(role: Role, pane: Pane) -> np.ndarray:
            if (mask := segments.union_of(study, role, pane)) is None:
                raise InputError(f"There is no {role.value[0]}. Draw one inside the lesion and one outside it.")
            return mask

        scribbles = {
            key: (pane, scribble(Role.INSIDE, pane), scribble(Role.OUTSIDE, pane)) for key, pane in panes.items()
        }
        outlines = yield lambda _: {key: outline_in(analysis, *scribbles[key], given) for key in panes}
        for key, mask in outlines.items():
            segments.put(study, _OUTLINES[key], mask, panes[key])
        segments.remove(study, Role.HOT_SPOT)
        return study.get("segmentation")

    @stepwise
    def measure_lesion(self, study: Study, roi: Any = None, **settings: Any) -> Steps[dict[str, float]]:
        """The features by name, NaN where empty. Measures the outlines or, without any, the ROIs."""
        segments.use_segmentation(study, roi)
        given = yield from steps_of(self.configure, study, **settings)
        analysis, outlines = study.analysis, self.outlines(study)
        if len(panes := lesion.lesion_panes(study.cine)) == 2 and (given.b_mode_roi or given.b_mode_scribbles):
            outlines["bmode"] = yield lambda _: read_outline(
                analysis, panes["bmode"], given.b_mode_roi, given.b_mode_scribbles, given
            )
            segments.put(study, Role.BMODE, outlines["bmode"], panes["bmode"])
            study.settings = replace(given, b_mode_roi=None, b_mode_scribbles=None)
        # The model that is chosen for maps does not replace Ceusia's, unless this call names it.
        given = replace(given, model=settings.get("model"))
        measured = yield lambda progress: lesion.measure_lesion(analysis, outlines, given, progress)
        charts.publish_table(study, "features", lesion_output.feature_table(measured), as_text=True)
        if tracked := measured.tracked:
            segments.put(study, Role.HOT_SPOT, tracked.hot_spot.mask)
            yield None
            unit = analysis.signal(measured.settings).unit
            charts.publish_chart(study, "hot spot", charts.lines_of(tracked.fitted), "Time (s)", f"Signal ({unit})")
            self._publish_motion(study, tracked.aligned, measured.outlines["contrast"])
        study.store("lesion warnings", measured.warnings)
        study.lesion = measured
        return measured.features.values

    @stepwise
    def export_lesion(self, study: Study, out: str | Path, roi: Any = None, **settings: Any) -> Steps[None]:
        """Write what the ``lesion`` command writes, for the outlines and settings as they are now."""
        yield from steps_of(self.measure_lesion, study, roi, **settings)
        measured, scribbled = study.lesion, bool(segments.masks_of(study, Role.INSIDE))
        assert measured is not None
        yield lambda _: lesion_output.write_lesion(measured, Path(out), scribbled)

    def outlines(self, study: Study) -> dict[str, np.ndarray]:
        """What is measured, by pane."""
        panes = lesion.lesion_panes(study.cine)
        found = {key: segments.union_of(study, _OUTLINES[key], pane) for key, pane in panes.items()}
        main = list(panes)[-1]
        if found[main] is None:
            found[main] = segments.union_of(study, Role.ROI, panes[main])
        if found[main] is None:
            raise InputError("No lesion is drawn. Scribble inside and outside it, or draw an ROI.")
        return {key: mask for key, mask in found.items() if mask is not None}
