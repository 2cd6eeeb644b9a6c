"""Request logs: one request body a line, as an agent sent it to its model."""
