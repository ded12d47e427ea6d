"""The annotation files of other programs, read as regions.

Each format has one file. Its reader gives a Region for every area and None for every other object.
It lets the errors of a damaged file rise to `files.read_regions`, which explains them to the user.
"""
