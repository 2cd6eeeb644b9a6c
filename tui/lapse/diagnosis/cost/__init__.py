"""What a session cost: prices, sums, and where the cache was lost."""
