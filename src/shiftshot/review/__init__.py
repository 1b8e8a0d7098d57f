"""`shiftshot review`: a labelling session, a thin server, and its page. See docs/review.md."""
