"""Rules without a ledger: those that the user stated, and those made from a sentence or a call on screen."""
