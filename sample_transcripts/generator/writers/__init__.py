"""One module per format. Each has `records(script)`, which yields the lines of a transcript."""
