"""Commands and queries, shared by the command line and the page."""
