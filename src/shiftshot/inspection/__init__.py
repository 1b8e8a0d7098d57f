"""Learning from normal pictures alone, and showing where the others differ."""
