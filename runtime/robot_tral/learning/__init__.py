"""The classifier head, and the choice of what to ask. docs/method.md has the formulas."""
