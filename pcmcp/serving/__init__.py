"""What an HTTP gateway adds for a team: who may call, probes, metrics, spans and logs."""
