"""The three docks: one for a slide, one for a worklist of cases, and one for training."""
