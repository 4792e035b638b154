"""All that reaches an agent unasked."""
