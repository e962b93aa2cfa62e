"""Pages that scripts build: rendered in Chromium, read as tools, and used there.

`snapshot.js` rewrites the live page as plain HTML forms, so `pages` names and describes them as it does any others.
Nothing is imported here, so that using `model` loads neither a parser nor the network.
"""
