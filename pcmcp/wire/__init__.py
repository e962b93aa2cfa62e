"""The protocol as hosts see it: framing, the two eras, and the stdio, HTTP and SSE fronts."""
