"""The operator's web page. It reads the store and calls `pcmcp.operations`, and holds no policy of its own."""
