"""The vector instructions and convolutions that the encoders run on."""
