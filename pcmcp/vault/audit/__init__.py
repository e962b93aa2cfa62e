"""The audit trail: writing it, anchoring it, reading it and checking it."""
