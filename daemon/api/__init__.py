"""Commands and queries, shared by the command line, HTTP and MCP."""
