"""The kinds of layer, one folder each. `hwnn.network.layer` says what a folder holds."""
