"""Encoders turn a framed image into the features that heads learn from."""
