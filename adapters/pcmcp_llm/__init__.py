"""Model providers, the router, the bridge and the agent loop.

request ─▶ router (route, failover) ─▶ models (prompting, scrub) ─▶ apis ─▶ transport
events  ◀─                          ◀─ splice (the lenient parser) ◀─ apis ◀─ framing
"""
