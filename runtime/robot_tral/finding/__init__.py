"""Report the objects of a task in each frame."""
