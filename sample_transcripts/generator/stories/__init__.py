"""One module per incident. Each exposes a `Sample` for every way that it ends."""
