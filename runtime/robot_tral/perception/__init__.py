"""From a frame to its separate objects and their embeddings."""
