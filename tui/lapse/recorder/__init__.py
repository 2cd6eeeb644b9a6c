"""The logging proxy. One process forwards, and another redacts, writes and audits."""
