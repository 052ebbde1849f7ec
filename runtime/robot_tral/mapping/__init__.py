"""The object map: the physical objects that were found, and where each was last seen."""
