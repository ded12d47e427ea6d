"""Recognising a slide again, after it has been renamed, de-identified or converted."""
