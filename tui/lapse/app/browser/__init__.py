"""The browser: every session in the agents' folders, to filter, search and open."""
