"""Writes the sample transcripts: a story scripts an incident, and a writer records it as one agent would."""
