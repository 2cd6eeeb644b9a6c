"""One folder for each agent. Its `__init__` declares the descriptor that `lapse.registry` lists."""
