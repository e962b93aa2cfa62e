"""The `autowebmcp` child: web sites and APIs as tools."""
