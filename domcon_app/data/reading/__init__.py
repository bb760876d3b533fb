"""From files to a Dataset.

A format opens a file as a `Part`, which yields its rows in chunks. `Files` joins the chunks into a
`Table` of cells. `build` works out a table's kinds and roles; `conform` reads it by a schema.
"""
