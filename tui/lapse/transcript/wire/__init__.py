"""The shapes of messages in each provider's API, which request logs and several agents share."""
