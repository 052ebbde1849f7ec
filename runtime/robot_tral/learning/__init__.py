"""Fit a classifier to the answers, predict with it, and choose the next question."""
