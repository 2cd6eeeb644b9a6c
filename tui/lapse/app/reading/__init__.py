"""The reader: a conversation as one document that scrolls."""
