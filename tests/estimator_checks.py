"""scikit-learn's estimator checks, and why hwnn's models are excused from some."""

from sklearn.utils.estimator_checks import parametrize_with_checks

EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Input codes, thresholds and held-out folds come from the rows and not from their weights, "
        "so a weight of 2 is only close to a repeated row."
    ),
}


def checks_of(estimators):
    return parametrize_with_checks(estimators, expected_failed_checks=lambda _: EXCUSED)
