"""What the operator can do, for the commands and the console alike. Each of those first makes sure who is asking."""
