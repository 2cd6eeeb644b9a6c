"""Plain chat: OpenAI- or Anthropic-style messages, one a line or in a list. It is also what Lapse exports."""
