"""One few-shot method per file. The file name is the value of `method` in params.yaml."""
