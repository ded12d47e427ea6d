"""Drawn slides, for the demonstration and for tests."""
