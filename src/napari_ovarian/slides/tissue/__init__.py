"""Which parts of a slide are tissue, glass, ink or out of focus, and which stain it has."""
