"""The scanning WiSARD, for signals and images."""
