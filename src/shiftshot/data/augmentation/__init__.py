"""Random changes to training images, made on the device at every step."""
