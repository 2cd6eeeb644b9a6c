"""ATIF, the Agent Trajectory Interchange Format: one JSON document of steps, which may continue in others."""
