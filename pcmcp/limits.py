"""Every bound on what a host or a child can make the gateway hold. docs/protocol.md lists them for users."""

MESSAGE_BYTES = 128 * 1024 * 1024
NESTING = 128
CALLS_IN_FLIGHT = 1024
HTTP_SESSIONS = 1024
SUBSCRIPTIONS = 1024
LIST_PAGES = 5_000
LIST_ITEMS = 50_000
INPUT_ROUNDS = 32

# Past this much unread output a host counts as slow, and the gateway stops producing more for it.
UNREAD_BYTES = 4 * 1024 * 1024

FIRST_LIST_SECONDS = 20.0
START_SECONDS = 60.0
LEAST_START_SECONDS = 10.0  # that a call waits for, however short its child's `timeout`
SIGN_OF_LIFE_SECONDS = 3.0
INPUT_SECONDS = 600.0
PROCESSES_PER_SERVER = 200
