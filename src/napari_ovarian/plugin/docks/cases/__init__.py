"""The Cases dock, for a worklist."""
