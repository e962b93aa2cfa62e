from pcmcp.wire.asgi import Mailbox
from pcmcp.wire.jsonrpc import notification


def test_notices_of_change_do_not_pile_up_for_a_client_that_never_reads_them():
    mailbox = Mailbox()
    for _ in range(100):
        for method in ("tools/list_changed", "prompts/list_changed"):
            mailbox.send(notification(f"notifications/{method}", {}))
    assert b"tools" in mailbox.take() and b"prompts" in mailbox.take() and not mailbox.has_mail
    mailbox.send(notification("notifications/tools/list_changed", {}))
    assert mailbox.has_mail
