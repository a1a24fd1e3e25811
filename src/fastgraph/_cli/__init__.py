"""The `fastgraph` command."""
