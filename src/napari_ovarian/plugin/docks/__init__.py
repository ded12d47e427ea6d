"""The three docks: Review for one slide, Cases for a worklist, and Train for making models."""
