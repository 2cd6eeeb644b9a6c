"""The detail panes. Each shows one side of the turn under the cursor."""
