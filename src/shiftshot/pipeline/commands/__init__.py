"""The commands that make and manage a study."""
