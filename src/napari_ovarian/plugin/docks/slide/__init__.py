"""The Review dock, for one slide."""
