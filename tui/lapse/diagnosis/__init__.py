"""All that Lapse finds out about one transcript."""
