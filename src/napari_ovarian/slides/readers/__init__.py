"""One reader for each family of files. Each returns a `Source`."""
