def test_demo_shows_a_collision_a_call_a_refusal_and_the_trail(site):
    shown = site.run("demo").stdout
    for part in ("tasks__search", "Book a hotel in Lisbon", "approval_required", "notes:search", "The chain is intact"):
        assert part in shown
    assert not any(site.home.iterdir())
