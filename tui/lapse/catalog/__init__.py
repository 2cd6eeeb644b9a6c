"""Many transcripts at once: finding, scanning and searching them."""
