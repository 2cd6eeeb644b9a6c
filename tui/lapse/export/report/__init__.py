"""The incident report: a post-mortem in Markdown, with its chart beside it as SVG."""
