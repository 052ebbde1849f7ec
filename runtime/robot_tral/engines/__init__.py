"""The bundle on disk, and the engine that runs its graphs."""
