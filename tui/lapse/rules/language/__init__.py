"""Reads prose: its sentences, their words and their force. The judges and the suggester share it."""
