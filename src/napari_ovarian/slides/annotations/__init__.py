"""The annotation files of other programs become regions."""
