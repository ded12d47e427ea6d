"""What the readers share: the bytes of a tile or of a flat image become pixels."""
