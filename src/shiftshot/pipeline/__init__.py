"""The params schema, stage plumbing, the parallel runner and study scaffolding."""
