"""What each child offers, merged into one namespace. Nothing here talks to a child."""
