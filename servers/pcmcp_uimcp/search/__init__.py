"""Finds tools by their words and by their meaning. `finder` is the way in.

In the gateway's process, which never imports numpy or the model's runtime:

    finder      keeps an index for each catalog, and answers with whatever is ready
    documents   the text of a tool that is worth searching
    query       what was asked, with `synonyms` and without literal values
    words       text as comparable terms
    lexical     BM25 over a tool's fields
    ranking     scores to an order
    link        starts the worker and exchanges `messages` with it

In the worker, a process of its own, so that it holds neither the gateway's interpreter lock nor its secrets:

    worker      how close a query is to each tool
    model       where a model's files are
    encoder     text to a vector
    vectors     vectors remembered on disk
"""
