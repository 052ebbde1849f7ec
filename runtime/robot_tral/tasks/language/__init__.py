"""Read the words of a task: what it asks for, and what it rules out. It uses no model."""
