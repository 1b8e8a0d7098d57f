"""Sources, corruptions, splits and episodes. Knows nothing about models."""
