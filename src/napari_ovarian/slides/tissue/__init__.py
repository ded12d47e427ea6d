"""Which parts of a slide are usable tissue, and which are glass, ink or out of focus."""
