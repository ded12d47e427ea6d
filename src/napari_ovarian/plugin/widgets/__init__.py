"""Widgets and dialogs that know nothing of the open slide or case."""
