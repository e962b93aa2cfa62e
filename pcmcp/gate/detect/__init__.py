"""Detectors behind the hard invariants. Each reports what it sees in a call or a result; the gate decides."""
