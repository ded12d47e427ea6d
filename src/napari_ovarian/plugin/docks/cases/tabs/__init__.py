"""Each file here is one tab. The dock.py of the folder above lists them."""
