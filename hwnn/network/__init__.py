"""The integer-only description of a trained model, and its golden evaluation."""
