"""Data only: model recipes, the object vocabulary and the task library."""
