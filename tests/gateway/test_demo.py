import socket

from pcmcp.cli.demo import hotel

IN_ORDER = (
    "tasks_token, from TASKS_TOKEN",
    "notes:search (read)",
    "Book a hotel in Lisbon",
    "You logged in with ${secret:hotel}",
    "tasks:add_to_tasks is done",
    "it is destructive",
    "Deleted.",
    "The chain is intact",
)


def test_demo_does_a_first_job_and_leaves_the_persons_own_state_alone(site):
    (home := site.folder / "user").mkdir()
    (scratch := site.folder / "tmp").mkdir()
    own = {"HOME": str(home), "TMPDIR": str(scratch), "PCMCP_STORE": "not a store", "PCMCP_STOP": "1"}
    shown = rest = site.run("demo", env=own).stdout
    for part in IN_ORDER:
        assert part in rest, shown
        rest = rest.partition(part)[2]
    assert shown.endswith("pcmcp init\n")
    assert hotel.PASSWORD not in shown
    assert [*site.home.iterdir(), *home.iterdir(), *scratch.iterdir()] == []


def test_the_web_site_is_left_out_where_there_is_no_loopback(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(socket.socket, "bind", refuse)
    with hotel.running() as url:
        assert url is None
