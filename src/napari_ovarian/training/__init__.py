"""Sampling a cohort, and the stages of fitting a model to it."""
