"""How far a window's frames lie from those of normal windows."""
