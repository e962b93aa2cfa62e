"""What GTK 4 tells of all its controls in one reply, for a tenth of the cost of asking about each. No I/O.

The reply is made afresh, but lacks whatever no client has yet asked about. So it only spares questions.
"""

from collections import defaultdict
from typing import Any

from pcmcp_desktop.atspi.bus import Call
from pcmcp_desktop.atspi.protocol import Address, Is, states_of

_SIGNATURE_LENGTH = 10


def request(root: Address) -> Call:
    return Address(root.name, "/org/a11y/atspi/cache").call("Cache.GetItems")


def answers(items: Any) -> dict[Call, Any]:
    """The reply that each call would get."""
    known: dict[Call, Any] = {}
    sizes: dict[Address, int] = {}
    broods: defaultdict[Address, list[tuple[int, Address]]] = defaultdict(list)
    for item in items if isinstance(items, list) else ():
        if len(item) != _SIGNATURE_LENGTH:
            return {}
        own, _, parent, position, size, interfaces, name, role, _, states = item
        address = Address(*own)
        known[address.call("Accessible.GetState")] = states
        known[address.call("Accessible.GetRole")] = role
        known[address.get("Accessible.Name")] = name
        sizes[address] = size
        # A stack's pages claim it as their parent, but it lists what is on them, which alone has a size.
        if Is.VISIBLE in states_of(states) and "org.a11y.atspi.Component" in interfaces:
            broods[Address(*parent)].append((position, address))
    for address, size in sizes.items():
        brood = sorted(broods[address])
        if len(brood) == size and all(position == at for at, (position, _) in enumerate(brood)):  # none is missing
            known[address.call("Accessible.GetChildren")] = [child for _, child in brood]
    return known
