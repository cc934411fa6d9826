"""One module for each kind of evidence. `mixture.registry` lists those that a study may have."""
