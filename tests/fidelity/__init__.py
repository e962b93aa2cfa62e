"""A package, so that the gateways which these tests share end with them."""
