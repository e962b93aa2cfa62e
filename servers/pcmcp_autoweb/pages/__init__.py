"""Web pages as text and forms, and filled-in forms as requests. No I/O.

`reading` turns bytes into the values of `model`; `submitting` turns a form and arguments into a request.
Nothing is imported here, so that using `model` does not load a parser.
"""
