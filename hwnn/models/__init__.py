"""The scikit-learn estimators, each of which lowers to a network."""
