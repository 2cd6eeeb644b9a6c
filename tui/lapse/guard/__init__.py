"""Lapse's hook inside a running agent: it restores the ledger's rules, and denies a call that breaks one."""
