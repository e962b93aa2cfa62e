"""Two things that the operator can switch on between a child's result and its caller: a cache, and pages."""
