"""Swagger 2.0 and OpenAPI 3 documents as tools, and calls of those tools as requests. No I/O.

`finding` suggests where a site keeps its document, and `loading` turns one into the plain values of `model`.
`requests` and `security` need only those values, so a stored site is called without its document.
"""
