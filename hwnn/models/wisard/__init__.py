"""The WiSARD estimators."""
