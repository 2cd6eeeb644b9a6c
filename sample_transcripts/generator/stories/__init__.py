"""One module per incident. Each exposes its `Sample`."""
