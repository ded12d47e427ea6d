import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.evaluation.figures import Predictions, verdict_figures


def test_the_auc_is_the_mean_of_each_class_against_the_rest():
    rng = np.random.default_rng(0)
    truth, found = np.arange(30) % 3, rng.dirichlet(np.ones(3), 30)
    value, (low, high) = Predictions(tuple("abc"), truth, found, np.arange(30)).figures["auc"]
    assert value == pytest.approx(roc_auc_score(truth, found, multi_class="ovr"))
    assert low < value < high


def test_what_cannot_be_measured_is_null():
    found = Predictions(("a", "b"), np.array([0]), np.array([[0.9, 0.1]]), np.array([0])).to_json()
    assert (found["accuracy"], found["auc"], found["kappa"]) == (1, None, None)
    assert found["intervals"]["accuracy"] is None


def test_a_perfect_score_on_few_patients_is_not_certain():
    truth = np.arange(100) % 2
    figure = Predictions(("a", "b"), truth, np.eye(2)[truth], np.arange(100) % 10).figures[
        "accuracy"
    ]
    assert str(figure) == "1.00 (0.69–1.00)"


def test_the_shares_of_verdicts():
    verdicts = [
        Verdict("called", "EC"),
        Verdict("called", "CC"),
        Verdict("differential", None, ["CC", "EC"]),
        Verdict("unfamiliar"),
    ]
    figures = verdict_figures(verdicts, ["EC"] * 4, np.arange(4))
    assert {name: figure.value for name, figure in figures.items()} == {
        "called": 0.5,
        "calls_right": 0.5,
        "holds_truth": 2 / 3,
        "differential_length": 2,
        "unfamiliar": 0.25,
        "insufficient": 0,
    }
