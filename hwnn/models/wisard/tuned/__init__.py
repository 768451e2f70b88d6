"""The tuned WiSARD: thresholds, mappings and 1-bit contents fitted within a LUT budget."""
