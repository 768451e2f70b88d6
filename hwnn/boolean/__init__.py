"""Boolean functions, in which layers state what they answer and proofs compare them."""
