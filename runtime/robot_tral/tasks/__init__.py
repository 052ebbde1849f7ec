"""From a task in words to its objects, and from an object to its descriptions."""
