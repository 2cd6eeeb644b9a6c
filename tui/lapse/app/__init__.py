"""The Textual interface. Nothing outside this package imports Textual."""

import os

# Textual paints only when something has changed, but waits for its next frame to do so.
os.environ.setdefault("TEXTUAL_FPS", "240")
