"""``stats`` against published worked examples, other programs, and simulations whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from results import refusal, run
from scipy import stats
from trials import run_trial

import ceus_perfusion as ceus
from ceus_perfusion.reading.tables.visits import order_visits
from ceus_perfusion.statistics.agreement import intraclass_correlation

# Shrout and Fleiss 1979, table 2: six targets and four judges.
JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
# Bland and Altman 1986, table 1: peak expiratory flow by two meters, each read twice.
WRIGHT = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
MINI = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
MINI_AGAIN = [525, 415, 508, 444, 500, 625, 460, 390, 642, 432, 420, 605, 227, 467, 268, 370, 443]


def long(ratings, column="examiner", marker="score"):
    """From patients by raters."""
    wide = pd.DataFrame(ratings).rename_axis(index="patient", columns=column)
    return wide.stack().rename(marker).reset_index()


def repeatability(table):
    return ceus.study_statistics(table).repeatability.iloc[0]


def test_the_icc_of_shrout_and_fleiss():
    found = repeatability(long(JUDGES))
    assert (found["between"], found.subjects, found.raters) == ("examiners", 6, 4)
    assert found.icc == pytest.approx(0.29, abs=0.005)
    assert [found.icc_low, found.icc_high] == pytest.approx([0.019, 0.761], abs=0.001), "as R's psych::ICC gives it"


def test_the_limits_and_the_repeatability_of_bland_and_altman():
    meters = repeatability(long({"mini": MINI, "wright": WRIGHT}))
    assert meters.bias == pytest.approx(-2.1, abs=0.05)
    assert [meters.lower_limit, meters.upper_limit] == pytest.approx([-2.1 - 1.96 * 38.8, -2.1 + 1.96 * 38.8], abs=0.1)
    twice = repeatability(long({1: MINI, 2: MINI_AGAIN}, "reading"))
    assert (twice["between"], twice.repeatability_coefficient) == ("readings", pytest.approx(1.96 * 28.2, abs=0.1))
    assert twice.wcv == pytest.approx(28.2 / np.sqrt(2) / np.mean(MINI + MINI_AGAIN), rel=0.002)


def test_the_iccs_interval_covers_the_truth():
    random = np.random.default_rng(0)
    sds = {(20, 1): 1.0, (1, 3): 0.2, (20, 3): 0.5}  # of subjects, of raters, and of the rest
    truth = 1 / sum(sd**2 for sd in sds.values())
    found = [intraclass_correlation(sum(random.normal(0, sd, shape) for shape, sd in sds.items())) for _ in range(1000)]
    assert 0.93 < np.mean([each.low < truth < each.high for each in found]) < 0.97


def test_amplitudes_are_analysed_on_logarithms():
    random = np.random.default_rng(1)
    logs = random.normal(5, 1, (2000, 1)) + random.normal(0, 0.1, (2000, 2))
    for marker, sign in (("Peak", 1), ("wash_out", -1), ("auc_ratio", 1)):
        found = repeatability(long(sign * np.exp(logs), marker=marker))
        assert (found.scale, found.icc) == ("log", pytest.approx(1 / 1.01, abs=0.002))
        assert [found.wcv, found.repeatability_coefficient] == pytest.approx([0.1, np.expm1(0.277)], rel=0.04)
    assert repeatability(long(np.exp(logs), marker="ttp")).scale == "linear"


@pytest.fixture
def trial():
    """Ten patients, shuffled. The drug halves the peak by week 10, and adds 3 s to the ttp."""
    random = np.random.default_rng(2)
    rows = []
    for patient, arm in enumerate(["drug", "placebo"] * 5):
        size = random.lognormal(5, 1)
        for visit, share in (("baseline", 0), ("week 2", 0.5), ("week 10", 1)):
            effect = share * (arm == "drug")
            for examiner in "AB":
                peak = size * 0.5**effect * random.lognormal(0, 0.03)
                ttp = 20 + 3 * effect + random.normal(0, 0.2)
                rows.append((f"{patient:03}", arm, visit, examiner, peak, ttp))
    columns = ["patient", "arm", "visit", "examiner", "peak", "ttp"]
    return pd.DataFrame(rows, columns=columns).sample(frac=1, random_state=0)


def test_changes_are_from_the_first_visit_and_groups_differ_as_scipy_says(trial):
    result = ceus.study_statistics(trial, by="Arm")
    means = trial.pivot_table("peak", ["arm", "patient"], "visit")
    last = result.changes.query("marker == 'peak' and visit == 'week 10'").set_index(["arm", "patient"]).sort_index()
    np.testing.assert_allclose(last.change, means["week 10"] - means["baseline"])
    np.testing.assert_allclose(last.relative_change, means["week 10"] / means["baseline"] - 1)
    assert last.exceeds_repeatability.tolist() == [True] * 5 + [False] * 5

    steps = np.log(means["week 10"] / means["baseline"])
    welch = stats.ttest_ind(steps["drug"], steps["placebo"], equal_var=False)
    groups = result.groups.set_index(["marker", "visit", "group"])
    drug = groups.loc["peak", "week 10", "drug"]
    assert (drug.against, drug.p) == ("placebo", pytest.approx(welch.pvalue))
    np.testing.assert_allclose([drug.difference_low, drug.difference_high], np.expm1(welch.confidence_interval()))
    own = stats.ttest_1samp(steps["drug"], 0).confidence_interval()
    np.testing.assert_allclose([drug.mean_low, drug.mean_high], np.expm1(own))
    assert groups.difference["ttp", "week 10", "drug"] == pytest.approx(3, abs=0.4)


def test_without_visits_groups_are_compared_by_their_values(trial, tmp_path):
    baseline = trial.query("visit == 'baseline' and examiner == 'A'")[["patient", "arm", "peak"]]
    result = ceus.study_statistics(baseline, by="arm")
    assert result.groups["mean"].tolist() == pytest.approx(baseline.groupby("arm").peak.agg(stats.gmean)[::-1].tolist())
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "changes.csv").empty and "placebo" in (tmp_path / "report.html").read_text("utf-8")


def test_values_that_would_mislead_are_left_out_and_said(trial):
    def changes(**columns):
        result = ceus.study_statistics(trial.assign(auc=trial.peak * 9, peak_ratio=trial.peak / 7, **columns))
        known = result.changes.query("patient == '000' and visit == 'week 2'").dropna(subset="change")
        return set(known.marker), " ".join(result.warnings)

    odd = (trial.patient == "000") & (trial.visit == "week 2")
    assert changes() == ({"peak", "auc", "peak_ratio", "ttp"}, "")
    for columns, kept, cause in [
        ({"usable": ~odd}, set(), "2 of 60"),
        ({"curve": "roi", "status": 5 * odd}, set(), "2 of 60"),
        ({"dynamic_range": 50 + 10 * odd}, {"peak_ratio", "ttp"}, "dynamic range"),
        ({"span_s": 60 + 60 * odd}, {"peak", "peak_ratio", "ttp"}, "differ in length"),
        ({"time_zero": np.where(odd, 2, np.nan)}, {"peak", "peak_ratio"}, "time zero"),
    ]:
        markers, warnings = changes(**columns)
        assert markers == kept and cause in warnings


def test_missing_rows_cost_only_themselves(trial):
    third = trial.query("patient == '001' and examiner == 'A'").assign(examiner="C")
    result = ceus.study_statistics(pd.concat([trial.query("patient != '000' or visit != 'baseline'"), third]), "arm")
    assert result.repeatability[["subjects", "raters"]].iloc[0].tolist() == [29, 2]
    assert set(result.changes.query("patient == '000'").first_visit) == {"week 2"}
    assert set(result.groups.query("group == 'drug'").patients) == {4}
    assert "without visit baseline" in " ".join(result.warnings)


def test_tables_that_cannot_be_understood_are_refused(trial, tmp_path, capsys):
    def refused(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        return refusal(capsys, "stats", tmp_path / "table.csv", *options, out=tmp_path / "out")

    assert "Tell them apart" in refused(trial.drop(columns="examiner"))
    assert "method_version" in refused(trial.assign(method_version=1 + (trial.visit == "baseline")))
    assert "more than one examiner" in refused(trial, "--by", "examiner")
    assert "is empty" in refused(trial.assign(site=""), "--by", "site")
    assert "no column 'site'" in refused(trial, "--by", "site")
    assert "no second visit" in refused(trial.drop_duplicates("patient")[["patient", "peak"]])
    assert "day from month" in refused(pd.DataFrame({"patient": 1, "visit": ["01/03/25", "02/01/25"], "peak": 1}))


def test_users_text_stays_text(trial, tmp_path):
    trial.assign(arm="=<b>" + trial.arm).to_csv(tmp_path / "table.csv", index=False)
    result = run("stats", tmp_path / "table.csv", "--by", "arm", out=tmp_path / "out")
    assert result.table("groups").group[0] == "'=<b>drug"
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("in_order", [
    ["-7", "0", "2", "10"], ["V1", "V2", "V10"], ["Baseline", "day 3", "2 weeks", "M3", "end"], ["pre", "post"],
    ["2024-12-30", "2025-01-02"], ["30.12.2024", "02.01.2025"], ["12/30/24", "1/2/25"],
])  # fmt: skip
def test_visits_are_ordered_as_a_person_would(in_order):
    found = order_visits(in_order[::-1])
    assert found.names == in_order and found.is_certain


def test_a_simulated_trial_recovers_its_effect_and_its_icc(tmp_path):
    found, truth = run_trial(tmp_path, 2, 0, "--motion", "none", "--model", "lognormal", "--smooth", 1.5)  # to be quick
    for name in ("effect in these patients", "icc"):
        assert found[name][0] == pytest.approx(truth[name], abs=0.08), name
