"""An OpenAI-compatible API on loopback, whose calls are native whichever dialect the model writes."""
