"""The corruptions that turn one set of images into several domains."""
