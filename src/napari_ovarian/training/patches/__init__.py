"""Choosing the patches to learn from, and reading their pixels."""
