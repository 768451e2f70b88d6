"""How samples and answers are laid out on the bus and on the serial link."""
