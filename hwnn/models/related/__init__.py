"""Find which rows are related, and split the rows so that those stay on one side."""
